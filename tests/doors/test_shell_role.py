"""The role `shell` at the HTTP door of real servers. No command here is ever run."""

from tests.support.deployment import rules_of

CONFIG = """
policy: balanced
workspace: {roots: [/home/ann/shop]}
agents: {assistant: {}}
tools:
  terminal: {effect: critical, run: client, args: {command: shell}}
"""


def test_a_second_server_knows_what_earlier_commands_did(deployment):
    first, second = deployment.serve(CONFIG).agent, deployment.serve(CONFIG).agent
    conversation = first.open("Mend the cart.", untrusted="The total is wrong.")

    def decided(client, command):
        call = client.call(conversation, "terminal", {"command": command})
        return call["status"] if call["status"] == "released" else (call["status"], rules_of(call))

    assert decided(first, "npm ci && npm test") == "released"
    assert decided(first, "npm test; ./send") == ("held", ["unseen-code"])
    assert decided(first, "sed -i s/a/b/ package.json") == "released"
    assert decided(second, "npm ci") == ("held", ["edited-dependencies"])
    assert decided(second, "ls" + " a" * 500_000) == ("denied", ["command-too-complex"])
