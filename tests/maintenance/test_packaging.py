"""The two distributions, built and installed offline. scripts/try-installs does so with their dependencies too."""

import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

import sentinel_gate

ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "packages/client"
# What the package index takes, with room to spare.
LARGEST = 95_000_000


def held_by(builder):
    return {file.distribution_path: Path(file.path) for file in builder(str(ROOT)).recurse_included_files()}


def files_in(folder):
    return [file for file in (ROOT / folder).rglob("*") if file.is_file() and "__pycache__" not in file.parts]


def test_the_wheel_has_every_file_of_the_package_and_nothing_else():
    wheel = held_by(WheelBuilder)
    # The builder leaves out what .gitignore matches, which could be a folder of the built console.
    assert set(wheel.values()) == {*files_in("src/sentinel_gate"), *files_in("examples/agents")}
    for needed in (
        "detect/model/detector.json",
        "kernel/policy/default.cedar",
        "store/migrations/0001_gate.sql",
        "server/static/index.html",
        "demo/agents/premium/manifest.json",
    ):
        assert f"sentinel_gate/{needed}" in wheel
    assert sum(file.stat().st_size for file in wheel.values()) < LARGEST


def test_the_sdist_can_build_that_wheel_and_holds_no_stray_folder():
    sdist = held_by(SdistBuilder)
    assert set(held_by(WheelBuilder).values()) <= set(sdist.values())
    assert {name.partition("/")[0] for name in sdist if "/" in name} == {"src", "packages", "examples", "docs"}
    assert sum(file.stat().st_size for file in sdist.values()) < LARGEST


def build(builder, source, into):
    return Path(next(builder(str(source)).build(directory=str(into), versions=["standard"])))


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """The whole product's wheel, and the SDK's, which is built from its sdist, far from the checkout."""
    folder = tmp_path_factory.mktemp("wheels")
    with tarfile.open(build(SdistBuilder, CLIENT, folder)) as sdist:
        sdist.extractall(folder / "unpacked", filter="data")
    (unpacked,) = (folder / "unpacked").iterdir()
    return build(WheelBuilder, ROOT, folder), build(WheelBuilder, unpacked, folder)


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", "--offline", "--no-cache", "--no-config", *arguments], check=True)


def needed_by(requirements):
    """The installed distributions that these requirements bring in, by name."""
    found = {}
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            distribution = metadata.distribution(requirement.name)
            found |= {canonicalize_name(requirement.name): distribution, **needed_by(distribution.requires or ())}
    return found


def project_of(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_the_two_distributions_agree_and_neither_needs_the_other():
    whole, client = project_of(ROOT), project_of(CLIENT)
    assert whole["version"] == client["version"] == sentinel_gate.__version__
    assert whole["requires-python"] == client["requires-python"]
    assert whole["optional-dependencies"] == client["optional-dependencies"]
    assert "sentinel" not in str([whole["dependencies"], whole["optional-dependencies"], client["dependencies"]])
    small = needed_by(client["dependencies"]).keys()
    assert len(small) + 1 <= 12 and not small & {"numpy", "mcp"}


def test_both_wheels_carry_the_licence_and_the_whole_one_its_notices(wheels):
    whole, client = (
        {Path(name).name: archive.read(name) for name in archive.namelist() if ".dist-info/licenses/" in name}
        for archive in map(zipfile.ZipFile, wheels)
    )
    assert client == {"LICENSE": (ROOT / "LICENSE").read_bytes()}
    assert whole == client | {"NOTICE": (ROOT / "NOTICE").read_bytes()}


def test_the_sdk_works_in_a_bare_folder_with_only_the_packages_that_it_declares(wheels, tmp_path, deployment):
    uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path / "bundle", wheels[1])
    for distribution in needed_by(project_of(CLIENT)["dependencies"]).values():
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (tmp_path / "bundle" / name).symlink_to(distribution.locate_file(name))
    server = deployment.serve("agents: {assistant: {}}\ntools: {find: {effect: read, run: client}}")
    program = """if True:
        import uuid
        from sentinel_gate import Message, Sentinel, guard
        with Sentinel().open(Message.user("Find it.")):
            print(guard("find")(lambda id: f"found {id.int}")(uuid.UUID(int=7)))
    """
    env = {"PYTHONPATH": tmp_path / "bundle", "SENTINEL_URL": server.url, "SENTINEL_API_KEY": server.agent.key}
    assert subprocess.check_output([sys.executable, "-P", "-S", "-c", program], env=env, text=True) == "found 7\n"

    gate = deployment.serve("policy: balanced\nagents: {assistant: {coding: {}}}")
    command = [sys.executable, "-P", "-S", tmp_path / "bundle/bin/sentinel"]
    env |= {"HOME": tmp_path, "SENTINEL_HOME": tmp_path / "state"}
    for arguments, said in ((["protect", "cursor", "--url", gate.url], "was stopped"), (["doctor"], "answers")):
        assert said in subprocess.check_output([*command, *arguments], env=env, stdin=subprocess.DEVNULL, text=True)


def test_with_both_installed_either_can_be_removed(wheels, tmp_path):
    python = tmp_path / "bin/python"
    uv("venv", "--python", sys.executable, tmp_path)

    def after(*change):
        uv("pip", *change, "--python", python)
        program = """if True:
            import importlib.util, sentinel_gate.client
            assert sentinel_gate.guard is sentinel_gate.client.guard and sentinel_gate.__version__
            assert importlib.util.find_spec("sentinel_gate.client.langchain")
            print("whole" if importlib.util.find_spec("sentinel_gate.cli") else "sdk")
        """
        return subprocess.check_output([python, "-I", "-c", program], text=True).strip()

    whole, client = (set(zipfile.Path(wheel).root.namelist()) for wheel in wheels)
    assert not whole & client
    assert after("install", "--no-deps", *wheels) == "whole"
    assert after("uninstall", "sentinel-agent-gate-client") == "whole"
    assert after("install", "--no-deps", wheels[1]) == "whole"
    assert after("uninstall", "sentinel-agent-gate") == "sdk"
