"""What a wheel and an sdist would hold. scripts/try-installs builds, installs and runs them."""

from pathlib import Path

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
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
    assert {name.partition("/")[0] for name in sdist if "/" in name} == {"src", "examples", "docs"}
    assert sum(file.stat().st_size for file in sdist.values()) < LARGEST
