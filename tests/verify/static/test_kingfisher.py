import base64
import subprocess

import pytest

from sentinel_gate.verify.checks import NotRun
from sentinel_gate.verify.static.secrets import kingfisher
from tests.verify.projects import made_up


def test_a_files_ending_counts_in_any_case():
    value = base64.b64encode(made_up(24).encode()).decode()
    secret = f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n  entry: {value}\n"
    names = ["a.yaml", "b.YAML", "c.txt"]
    assert {match.name for match in kingfisher.scan((name, secret) for name in names)} == {"a.yaml", "b.YAML"}


def test_a_rule_cache_that_is_a_link_is_given_as_its_target(tmp_path, monkeypatch):
    monkeypatch.setenv("SENTINEL_HOME", str(tmp_path))
    (tmp_path / "kingfisher").symlink_to(tmp_path / "elsewhere")
    cache = kingfisher._rule_cache("unused")
    assert cache == tmp_path.resolve() / "elsewhere"
    assert cache.is_dir()


def test_a_scan_that_takes_too_long_is_not_blamed_on_the_installation(monkeypatch):
    def hang(command, timeout, **_):
        raise subprocess.TimeoutExpired(command, timeout)

    monkeypatch.setattr(subprocess, "run", hang)
    with pytest.raises(NotRun, match="took more than 600 s"):
        kingfisher.scan([("a.py", "x")])
