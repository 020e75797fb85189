"""System programs from conda-forge, for machines that lack them."""

import asyncio
import re
import sys
from pathlib import Path

from sentinel_gate.errors import SentinelError
from sentinel_gate.host.home import make_folder, sentinel_home
from sentinel_gate.host.locks import exclusive

_COMPLETE = ".complete"


def conda_prefix(spec: str) -> Path:
    """The prefix that holds the package `spec` (such as `postgresql=17`), installed on first use."""
    prefix = _prefix(spec)
    if is_installed(spec):
        return prefix
    programs = make_folder(prefix.parent)
    with exclusive(programs / "install.lock"):
        if not is_installed(spec):
            print(f"Downloading {spec} from conda-forge. This happens only once.", file=sys.stderr, flush=True)
            try:
                asyncio.run(_install(spec, prefix, programs / "cache"))
            except Exception as error:
                raise SentinelError(f"could not install {spec} from conda-forge: {error}") from error
            (prefix / _COMPLETE).touch()
    return prefix


def is_installed(spec: str) -> bool:
    return (_prefix(spec) / _COMPLETE).exists()


def _prefix(spec: str) -> Path:
    return sentinel_home() / "programs" / re.sub(r"[^A-Za-z0-9]+", "-", spec)


async def _install(spec: str, prefix: Path, cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix, cache_dir=cache / "packages", show_progress=False)
