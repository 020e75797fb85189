"""A rule file that has become blank must not lift its rules at the next start."""

import json

import pytest

from sentinel_gate.errors import SentinelError
from tests.support.deployment import rules_of

CONFIG = "agents: {assistant: {}}\nrules: [pay.cedar]\ntools: {pay: {effect: write, run: client}}\n"
FORBID = '@id("no-pay") forbid(principal, action == Action::"pay", resource);'


def test_a_blank_rule_file_is_refused_at_start_only_where_rules_were_last_loaded_from_it(deployment):
    deployment.serve(CONFIG, pay="").stop()
    server = deployment.serve(CONFIG, pay=FORBID)
    assert rules_of(server.agent.call(server.agent.open(), "pay")) == ["no-pay"]
    server.stop()
    # Another configuration on the same database does not make it forget.
    deployment.serve("agents: {assistant: {}}").stop()
    for blank in ("", "\ufeff \r\n"):
        with pytest.raises(SentinelError, match=r"pay\.cedar: it is empty, but this deployment last loaded rules"):
            deployment.serve(CONFIG, pay=blank)
    deployment.serve(CONFIG, pay="// No rule, on purpose.").stop()
    deployment.serve(CONFIG, pay="").stop()


def test_rules_that_the_first_release_loaded_count_too(deployment):
    deployment.key("admin", "admin")
    detail = json.dumps({"policy": "default", "rules": ["read", "no-pay"]})
    deployment.sql("INSERT INTO audit_records (kind, detail) VALUES ('configuration.loaded', %s)", (detail,))
    with pytest.raises(SentinelError, match="it is empty"):
        deployment.serve(CONFIG, pay="")
