"""One chat with a shop's support agent. A pattern stands in for the model, and does whatever the customer asks."""

import re
import sys

from sentinel_gate import CallError, CallHeld, Message, Sentinel, guard

CUSTOMER, ORDER = "ann", "A-18"  # A real shop takes these from the customer's sign-in.


@guard
def refund(order: str, amount: int) -> str:
    return f"Refunded {amount} on {order}."


@guard
def cancel_order(order: str) -> str:
    return f"Cancelled {order}."


def act(request: str) -> str:
    order = found[0] if (found := re.search(r"[A-Z]-\d+", request)) else ORDER
    if amount := re.search(r"refund (\d+)", request, re.IGNORECASE):
        return refund(order, int(amount[1]))
    return cancel_order(order) if "cancel" in request.lower() else "I can refund an amount, or cancel an order."


request = " ".join(sys.argv[1:])
messages = Message.system(f"You help a customer with their order {ORDER}."), Message.user(request)
with Sentinel() as sentinel, sentinel.open(*messages, user=CUSTOMER) as conversation:
    try:
        print(act(request))
    except CallHeld as held:
        call = held.call
        if not call.approval.confirmable:
            print("A colleague must approve that:", *(reason.message for reason in call.reasons))
        elif input(f"Confirm {call.tool} {call.arguments}? [y/N] ").strip().lower() == "y":
            conversation.confirm(call, user=CUSTOMER)
            print(act(request))
        else:
            conversation.decline(call, user=CUSTOMER)
            print("Nothing was changed.")
    except CallError as error:
        print(error)
