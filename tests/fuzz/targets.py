"""A target takes any bytes, and raises only if one of its properties is broken."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
_TARGETS = {}


@dataclass(frozen=True)
class Target:
    check: Callable[[bytes], object]
    # Sound documents, to start from.
    seeds: tuple[bytes, ...]
    # How many damaged ones the short form tries.
    tries: int


def target(seeds, tries, name=None):
    def register(check):
        encoded = tuple(seed.encode() if isinstance(seed, str) else seed for seed in seeds)
        assert encoded
        _TARGETS[name or check.__name__] = Target(check, encoded, tries)
        return check

    return register


def all_targets():
    for module in ("arguments", "documents", "wire", "projects"):
        import_module(f"tests.fuzz.{module}")
    return _TARGETS


def text_of(data):
    """As text comes through a door: with no NUL and no half of a character."""
    return data.decode(errors="ignore").replace("\0", "")


def written(files):
    """A folder that holds just these files."""
    folder = _scratch()
    shutil.rmtree(folder)
    folder.mkdir()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@cache
def _scratch():
    folder = tempfile.mkdtemp(prefix="sentinel-fuzz-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
