import pytest

from sentinel_gate.config.load import load
from sentinel_gate.errors import SentinelError
from tests.support.credentials import password

GOOD = """\
policy: default
rules: [own.cedar]
agents:
  assistant: {tools: ["*"]}
  public: {tools: ["*", orders], trust_user: false}
allowlists:
  user: [no, 007]
upstreams:
  mail: {command: [python, mail.py, 8080], env: {PORT: 25}}
tools:
  weather: &open {effect: read, run: client, private: false}
  orders: {<<: *open, private: true}
  send:
    effect: write
    run: {mcp: mail}
    args: {"to.*": "to:email"}
    schema: {type: object, properties: {to: {maxItems: 3}, on: {enum: [yes, "1", 1e2]}}}
"""
RULE = '@id("few")\nforbid (principal, action == Action::"send", resource)\nwhen { context.texts.to.isEmpty() };\n'


@pytest.fixture
def read(tmp_path):
    def read(text, rule=RULE, encoding="utf-8"):
        (tmp_path / "sentinel.yaml").write_bytes(text.encode(encoding))
        (tmp_path / "own.cedar").write_bytes(rule.encode())
        return load(tmp_path / "sentinel.yaml")

    return read


def test_values_are_read_as_they_were_written(read):
    config = read(GOOD)
    assert config.settings.allowlists == {"user": ("no", "007")}
    assert config.settings.upstreams["mail"].env == {"PORT": "25"}
    assert config.settings.tools["send"].arguments_schema["properties"]["on"] == {"enum": ["yes", "1", 100.0]}


def test_a_star_gives_an_agent_that_serves_strangers_no_private_tool(read):
    assert read(GOOD).rules.given == {"assistant": {"weather", "orders", "send"}, "public": {"weather", "orders"}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_and_people_type_it_reads_the_same(read, encoding):
    typed = (
        "\n"
        + GOOD.replace("write", "Write").replace("default", "DEFAULT").replace("to:email", "to: Email")
        + "\nlimits:\n"
    )
    saved = read(typed.replace("\n", "\r\n"), "\ufeff" + RULE.replace("\n", "\r\n"), encoding)
    assert (saved.settings, saved.rules.policy.rules[-1].id) == (read(GOOD).settings, "few")


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("policy:", "polcy:", ":1: polcy: unknown key; did you mean 'policy'"),
        ("    effect: write", "    Effect: write", "(?s):13: .*'effect' is missing.*:14: .*did you mean 'effect'"),
        ("trust_user", "trust_users", ":5: .*did you mean 'trust_user'"),
        ("effect: write", "effect: delete", ":14: tools.send.effect: .*'critical'"),
        ("{mcp: mail}", "{mcp: mial}", ":15: .*did you mean 'mail'"),
        ("{mcp: mail}", "server", ":15: .*use client, "),
        ("{mcp: mail}", "{http: pay.example}", ":15: .*http://"),
        ('"to:email"', "email", ":16: .*use to:KIND"),
        ('"to.*"', '"to..x"', ":16: .*is not a path"),
        ("type: object", "type: thing", ":17: .*not a valid JSON Schema"),
        ("type: object", '$ref: "https://schemas.example/a"', ":17: .*only local references"),
        (", orders]", ", order]", ":5: .*did you mean 'orders'"),
        ("user: [no, 007]", "email: [example.com]", r":7: .*\*@example.com"),
        ("PORT: 25", 'PORT: "${NOT_SET_ANYWHERE}"', ":9: .*NOT_SET_ANYWHERE is not set"),
        ("  orders:", "  weather:", ":12: .*given twice"),
        ('["*"]', "[*]", ":4: .*quote a value"),
        ("  assistant", "\tassistant", ":4: .*not tabs"),
        ("own.cedar", "none.cedar", ":2: .*No such file"),
        ("trust_user: false", "min_badge: basic", ":5: .*needs 'registry'"),
        (GOOD, "- a list", ":1: expected a mapping"),
    ],
    ids=range(20),
)
def test_a_fault_is_named_with_file_line_and_cause(read, old, new, fault):
    with pytest.raises(SentinelError, match=fault.replace(":", r"sentinel\.yaml:", 1)):
        read(GOOD.replace(old, new))


def test_a_rule_that_reads_an_argument_missing_from_the_schema_is_refused(read):
    with pytest.raises(SentinelError, match=r"own\.cedar:1: 'too' is not an argument.*did you mean 'to'"):
        read(GOOD, RULE.replace("texts.to", "texts.too"))


def test_secrets_are_collected_and_kept_out_of_errors(read, monkeypatch, tmp_path):
    first, second, third = password(1), password(2), password(3)
    monkeypatch.setenv("FIRST", first)
    monkeypatch.setenv("FOLDER", str(tmp_path))
    text = GOOD.replace(
        "PORT: 25", f'A: "x${{FIRST}}", B: "${{FOLDER}}", API_KEY: {second}, C: "db://u:{third}@h", D: "$${{X}}"'
    )
    config = read(text)
    assert config.secrets == {first, second, third}
    assert config.settings.upstreams["mail"].env["D"] == "${X}"
    with pytest.raises(SentinelError) as refused:
        read(text.replace("API_KEY:", "API_KEY: ]"))
    assert second not in str(refused.value)


def test_what_is_valid_but_probably_unmeant_is_a_warning(read):
    config = read(GOOD + "mode: observe\n", '@id("admins") permit (principal, action, resource);')
    assert ["not enforced" in config.warnings[0], "a permit changes nothing" in config.warnings[1]] == [True, True]
    assert [warning.split(": ")[-1] for warning in read(GOOD, "").warnings] == ["own.cedar holds no rule"]


def test_an_agent_whose_tools_are_all_commented_out_gets_none(read):
    assert (
        read(GOOD.replace('assistant: {tools: ["*"]}', "assistant:\n    tools:\n    # - send")).rules.given["assistant"]
        == set()
    )


def test_an_argument_that_the_schema_lacks_is_a_warning(read):
    assert "'too' is not in the tool's schema" in read(GOOD.replace('"to.*"', '"too.*"')).warnings[0]


@pytest.mark.parametrize(
    ("section", "advice"),
    [
        ("budgets: {b: {tools: [sned], window: 1h, max: 1}}", "did you mean 'send'?"),
        ("budgets: {b: {tools: [send], sum: too, window: 1h, max: 1}}", "did you mean 'to'?"),
        ("budgets: {b: {tools: [send], per: [users], window: 1h, max: 1}}", "did you mean 'user'?"),
        ("budgets: {b: {tools: [orders], per: [target], window: 1h, max: 1}}", "declares no target"),
        ("budgets: {b: {tools: [send], window: 24, max: 1}}", "did you mean '24h'?"),
        ("budgets: {b: {tools: [send], window: 1 month, max: 1}}", "did you mean '30d'?"),
        ("budgets: {b: {tools: [send], window: 500ms, max: 1}}", "is not a whole number of s, m, h, d or w"),
        ("budgets: {b: {tools: [send], window: 1h, max: '$1,000'}}", "did you mean '1000'?"),
        ("budgets: {b: {tools: [send], window: 1h, max: 1, over: deni}}", "did you mean 'deny'?"),
        ("workspace: {protected: ['deploy/**.sh']}", "did you mean 'deploy/*.sh'?"),
        ("workspace: {protected: ['deploy\\run']}", "did you mean 'deploy/run'?"),
        ("workspace: {secret: ['*.{pem,key}']}", "such as '*.pem'"),
        ("budgets: {b: {tools: [send], sum: 'to.**', window: 1h, max: 1}}", "name the argument to add up"),
        ("workspace: {protected: ['deploy/./run']}", "did you mean 'deploy/run'?"),
        ("workspace: {protected: ['.']}", "is not a pattern"),
        ("workspace: {secret: ['$HOME/keys']}", "did you mean '~/keys'?"),
        ("workspace: {roots: ['$HOME/shop']}", "did you mean '${HOME}/shop'?"),
        ("workspace: {secret: ['!.env']}", "can only be added to"),
        ("workspace: {roots: ['/srv/shop/**']}", "did you mean '/srv/shop'?"),
    ],
)
def test_a_bad_budget_or_pattern_is_refused_with_its_line_and_a_good_value(read, section, advice):
    with pytest.raises(SentinelError) as refusal:
        read(GOOD + section)
    assert f"sentinel.yaml:{len(GOOD.splitlines()) + 1}: " in str(refusal.value) and advice in str(refusal.value)


@pytest.mark.parametrize("window", ["24h", "24H", "24 hours", "1d", "1 Day", "1440min", "86400s"])
def test_a_window_is_read_as_people_write_it(read, window):
    (budget,) = read(GOOD + f"budgets: {{b: {{tools: [send], window: {window}, max: 1}}}}").rules.budgets
    assert budget.window.total_seconds() == 86_400


def test_a_root_that_takes_its_files_off_a_list_is_warned_of(read):
    workspace = "{roots: [/shop, ~/.ssh, /a/.aws/cli, /b/.git/hooks, /c/deploy, /etc/systemd], protected: [deploy/**]}"
    warnings = read(f"policy: balanced\nagents: {{assistant: {{}}}}\nworkspace: {workspace}").warnings
    assert [warning.split("'")[1] for warning in warnings] == ["~/.ssh", "/a/.aws/cli", "/b/.git/hooks", "/c/deploy"]
    assert [warning.split()[-1] for warning in warnings] == ["secret", "secret", "protected", "protected"]


def test_a_sum_that_is_nearly_a_declared_argument_is_warned_of(read):
    text = """
        agents: {assistant: {}}
        tools: {refund: {effect: write, run: client, args: {amount: plain}}}
        budgets: {refunds: {tools: [refund], sum: SUM, window: 1h, max: 1}}
    """
    assert "did you mean 'amount'?" in read(text.replace("SUM", "amout")).warnings[0]
    assert read(text.replace("SUM", "amount")).warnings == read(text.replace("SUM", "fee")).warnings == ()


def test_a_wildcard_over_a_command_or_a_statement_is_warned_of_unless_it_has_its_role(read):
    text = """
        agents: {assistant: {}}
        allowlists: {command: ["npm test*", ls], statement: ["SELECT *"], sql: ["SELECT *"], team: ["dev*"]}
        tools:
          run: {effect: write, run: client, args: {line: "to:command", team: "to:team"}}
          ask: {effect: write, run: client, args: {text: "to:statement"}}
          query: {effect: write, run: client, args: {text: sql}}
    """
    first, second = read(text).warnings
    assert "'npm test*' also covers a second command" in first and "the role 'shell'" in first
    assert "'SELECT *' also covers a second statement" in second and "ask's 'text' the role 'sql'" in second


@pytest.mark.parametrize(("claim", "warned"), [("email", True), ("oid", False)])
def test_naming_people_by_entra_ids_email_is_warned_of(read, claim, warned):
    oidc = f"issuer: 'https://login.microsoftonline.com/t/v2.0', client_id: c, name_claim: {claim}, roles: {{admin: a}}"
    assert any("name_claim: oid" in warning for warning in read(f"console: {{oidc: {{{oidc}}}}}").warnings) == warned
