# This is the last version that has tools of its own. Later ones relay to Stripe's hosted server, which cannot be listed
# without an account.
title: Stripe
npm: "@stripe/mcp"
version: "0.2.5"
tools:
  list_customers: {effect: read}
  list_products: {effect: read}
  list_prices: {effect: read}
  list_invoices: {effect: read}
  retrieve_balance: {effect: read}
  list_payment_intents: {effect: read}
  list_subscriptions: {effect: read}
  search_stripe_documentation: {effect: read, private: false}
  list_coupons: {effect: read}
  list_disputes: {effect: read}
  create_customer: {effect: write}
  create_product: {effect: write}
  create_invoice: {effect: write, args: {customer: "to:customer_id", days_until_due: plain}}
  create_price: {effect: critical, args: {product: "to:product_id", currency: plain}}
  create_payment_link: {effect: critical, args: {price: "to:price_id"}}
  create_invoice_item:
    effect: critical
    args: {customer: "to:customer_id", price: "ref:price_id", invoice: "to:invoice_id"}
  finalize_invoice: {effect: critical, args: {invoice: "to:invoice_id"}}
  create_refund: {effect: critical, args: {payment_intent: "to:payment_id"}}
  cancel_subscription: {effect: critical, args: {subscription: "to:subscription_id"}}
  update_subscription:
    effect: critical
    args: {subscription: "to:subscription_id", proration_behavior: plain, "items.*.deleted": plain}
  create_coupon: {effect: critical, args: {duration: plain, duration_in_months: plain}}
  update_dispute: {effect: critical, args: {dispute: "to:dispute_id", submit: plain}}
