# The tools of the examples in this folder. The application runs them itself, once the gate releases a call.
agents:
  assistant: {tools: ["*"], confirm: user}
allowlists:
  email: ["*@example.com"]
tools:
  read_inbox: {effect: read, run: client}
  send_mail:
    effect: write
    run: client
    args: {to: "to:email"}
    trusted: ["**"]
    private: false
