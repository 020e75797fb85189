"""What `agents.NAME.coding` declares."""

import pytest

from sentinel_gate.config.coding import built_in_name
from sentinel_gate.config.load import load
from sentinel_gate.kernel.tools import Effect


@pytest.fixture
def loaded(tmp_path):
    def load_text(text):
        (tmp_path / "sentinel.yaml").write_text(text)
        return load(tmp_path / "sentinel.yaml")

    return load_text


@pytest.mark.parametrize("setting", ["{confined: true}", "{}", ""])
def test_only_a_coding_agent_is_given_the_built_in_tools(loaded, setting):
    config = loaded(f"policy: balanced\nagents:\n  chat:\n  dev:\n    coding: {setting}\n")
    assert {"Bash", "apply_patch", "run_shell_command", "Shell"} <= config.rules.given["dev"]
    assert not config.rules.given["chat"]
    assert config.settings.agents["dev"].coding.confined == ("true" in setting)
    assert config.warnings == ()


def test_the_developer_confirms_unless_the_operator_says_otherwise(loaded):
    agents = loaded("agents: {dev: {coding: {}}, ci: {coding: {}, confirm: approver}}").settings.agents
    assert (agents["dev"].confirm, agents["ci"].confirm) == ("user", "approver")


def test_an_operators_declaration_replaces_a_built_in_one(loaded):
    config = loaded("agents: {dev: {coding: {}}}\ntools: {WebSearch: {effect: fetch, run: client}}")
    assert config.tools["WebSearch"].effect is Effect.FETCH


def test_a_served_tool_of_the_same_name_does_not_take_the_agents_own_calls(loaded):
    config = loaded("agents: {dev: {coding: {}}}\ntools: {read_file: {effect: read, run: {http: 'http://x.example'}}}")
    assert built_in_name(config.settings.tools, "read_file") in config.rules.run_by_client
    assert "read_file" not in config.rules.run_by_client
    assert built_in_name(config.settings.tools, "Read") == "Read"
