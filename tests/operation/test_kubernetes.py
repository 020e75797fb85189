"""The Kubernetes manifests against the real commands. No cluster runs them here."""

import os
import re
from pathlib import Path

import httpx2
import pytest
import yaml

from sentinel_gate import __version__
from tests.support.deployment import eventually, start_sentinel

FOLDER = Path(__file__).parents[2] / "deploy/kubernetes"


def test_the_image_is_this_version():
    assert yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["images"][0]["newTag"] == __version__


@pytest.mark.parametrize("name", ["server", "worker"])
def test_a_containers_command_starts_and_answers_its_probes(name, deployment, tmp_path):
    workload = next(yaml.safe_load_all((FOLDER / f"{name}.yaml").read_text()))
    (container,) = workload["spec"]["template"]["spec"]["containers"]
    # The fixture has put the secrets in the environment. Only the addresses differ from the manifest's.
    assert all(variable["name"] in os.environ for variable in container["env"] if "valueFrom" in variable)
    env = os.environ | {variable["name"]: variable["value"] for variable in container["env"] if "value" in variable}
    env |= {"SENTINEL_CONFIG": str(FOLDER / "sentinel.yaml"), "SENTINEL_METRICS_HOST": "127.0.0.1"}
    env |= {"SENTINEL_METRICS_PORT": "0"}
    local = ["--host", "127.0.0.1", "--port", 0] if name == "server" else []
    log = tmp_path / "log"
    with log.open("w") as out:
        process = start_sentinel(*container["args"], *local, env=env, stdout=out, stderr=out)

    def announced(what):
        assert process.poll() is None, log.read_text()
        return re.search(what + r"[^\n]*?(http://127.0.0.1:\d+)", log.read_text())

    try:
        assert httpx2.get(eventually(lambda: announced("etrics"))[1] + "/metrics").is_success
        for probe in (container[key] for key in container if key.endswith("Probe")):
            url = eventually(lambda: announced("serving on"))[1]
            assert httpx2.get(url + probe["httpGet"]["path"]).status_code == 200
    finally:
        process.kill()
        process.wait()
