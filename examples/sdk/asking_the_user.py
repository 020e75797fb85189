"""Asks the user at the terminal about the call that is held, and carries on with their answer."""

from mailbox_tools import CALLS, PROMPT, read_inbox, send_mail

from sentinel_gate import CallError, Message, Question, Sentinel, guard

tools = {"read_inbox": guard(read_inbox), "send_mail": guard(send_mail)}


def ask(question: Question) -> bool:
    print(question.text)
    return input("\nGo ahead? [y/N] ").strip().lower() == "y"


with Sentinel() as sentinel, sentinel.open(Message.user(PROMPT), user="ana", confirm=ask):
    for name, arguments in CALLS:  # In a real agent, the model chooses these.
        try:
            tools[name](**arguments)
        except CallError as error:
            print(error)
