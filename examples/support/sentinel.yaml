policy: balanced
agents:
  support:
    trust_user: false
    tools: [refund, cancel_order]
    confirm: user
    confirm_tools: [cancel_order]
tools:
  refund: {effect: critical, run: client, args: {order: "to:order", amount: plain}}
  cancel_order: {effect: critical, run: client, args: {order: "to:order"}}
budgets:
  refunds: {tools: [refund], sum: amount, per: [user], window: 24h, max: 100, unattended: true}
