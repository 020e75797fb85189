"""Checks of this machine and this installation."""

import os
import re
import shutil
import stat
import tempfile
from pathlib import Path

from sentinel_gate.config.load import Configuration
from sentinel_gate.errors import SentinelError
from sentinel_gate.host.conda import is_installed
from sentinel_gate.host.home import sentinel_home
from sentinel_gate.kernel.events import Provenance
from sentinel_gate.maintenance.doctor.results import Results, not_needed, not_run, ok, problem, some, warning
from sentinel_gate.server.site import STATIC
from sentinel_gate.store.cluster import data_folder
from sentinel_gate.store.postgres import Account

_GIB = 2**30
_LITTLE_SPACE, _TOO_LITTLE_SPACE = 5 * _GIB, _GIB // 2
_REINSTALL = "Reinstall Sentinel."


def home() -> Results:
    folder = sentinel_home()
    nearest = _nearest(folder)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        return problem(f"{nearest} is not a folder that this user may write to", "Set SENTINEL_HOME to one that is.")
    if not os.environ.get("SENTINEL_DATABASE_URL"):
        data = data_folder(folder)
        account = Account.for_database(data.stat().st_uid if data.exists() else None)
        if blocked := account.blocked_by(nearest):
            return problem(
                f"the embedded database runs as the user '{account.name}', who may not enter {blocked}",
                f"Set SENTINEL_HOME to a folder outside it, or run: chmod o+x '{blocked}'",
            )
    if nearest != folder:
        return ok(f"{folder} will be made when it is first needed")
    if folder.stat().st_mode & stat.S_IWOTH:
        return problem(
            f"any user may write to {folder}, and so replace its key, programs and checkpoints", f"chmod o-w '{folder}'"
        )
    return ok(str(folder))


def disk() -> Results:
    folders = {folder.stat().st_dev: folder for folder in (Path(tempfile.gettempdir()), _nearest(sentinel_home()))}
    found: Results = []
    for folder in folders.values():
        free = shutil.disk_usage(folder).free
        said = f"{free / _GIB:.1f} GiB free for {folder}"
        remedy = "Free some space: a gate that cannot write its audit records lets no call through."
        if free < _LITTLE_SPACE:
            found += (problem if free < _TOO_LITTLE_SPACE else warning)(said, remedy)
        else:
            found += ok(said)
    return found


def detector(config: Configuration) -> Results:
    from sentinel_gate.server.serve import load_detector

    model = config.settings.detection.model
    from_hub = model is not None and not (config.folder / Path(model).expanduser()).exists()
    if from_hub:
        # Read when the hub's library is imported, which only loading such a model does.
        os.environ["HF_HUB_OFFLINE"] = "1"
    try:
        loaded = load_detector(config)
    except SentinelError as error:
        if from_hub and "model hub did not supply" in str(error):
            return not_run(f"{model} is no folder, and has not been downloaded", "A server downloads it as it starts.")
        return problem(str(error), "Mend detection.model, or leave it out." if model else _REINSTALL)
    if loaded is None:
        return not_needed("detection.enabled is false")
    if not loaded.scan("The meeting has moved to noon.", Provenance.UNTRUSTED_CONTEXT).complete:
        return problem(f"{loaded.name} loads, but did not finish a scan", "See why with: sentinel detect TEXT")
    return ok(f"{loaded.name} loads and scans")


def console(config: Configuration) -> Results:
    if not config.settings.console.enabled:
        return not_needed("console.enabled is false")
    if not (STATIC / "index.html").is_file():
        return problem(f"its built files are not in {STATIC}", f"{_REINSTALL} Or set console.enabled to false.")
    pages = list(STATIC.rglob("*.html"))
    wanted = {name for page in pages for name in re.findall(r'"/(_next/static/[\w./-]+)"', page.read_text("utf-8"))}
    if missing := [name for name in wanted if not (STATIC / name).is_file()]:
        return problem(f"its pages need files that are missing: {some(missing, 3)}", _REINSTALL)
    return ok(f"{len(pages)} pages, with their scripts and styles")


def sandbox() -> Results:
    from sentinel_gate.verify.checks import NotRun
    from sentinel_gate.verify.project import Project
    from sentinel_gate.verify.sandbox.box import Job, Sandbox
    from sentinel_gate.verify.sandbox.image import Image
    from sentinel_gate.verify.sandbox.toolchain import machines_bubblewrap
    from sentinel_gate.verify.sandbox.traffic import Traffic

    if not (machines_bubblewrap() or is_installed("bubblewrap")):
        return not_run(
            "bubblewrap 0.7 or later is not here yet",
            "Install the package bubblewrap, or let the first 'sentinel verify' fetch it from conda-forge.",
        )
    remedy = "The gate needs no sandbox. Without one, no verification on this machine earns a badge."
    try:
        with (
            tempfile.TemporaryDirectory() as empty,
            Image.of(Project.open(Path(empty))) as image,
            Sandbox(Job(image=image, commands=[["true"]]), Traffic()) as box,
        ):
            ending = box.wait(60)
    except NotRun as error:
        return warning(str(error), remedy)
    if ending is None or ending.status:
        return warning("a sandbox starts, but a command in it failed", remedy)
    return ok("a command ran in a sandbox")


def _nearest(folder: Path) -> Path:
    return next(step for step in (folder, *folder.parents) if os.path.lexists(step))
