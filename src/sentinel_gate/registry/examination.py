"""The process in which the verifier works for the registry. It is given no way to the database.

It answers requests from `Examiner`, a line of JSON each, and stops when its input closes, as when its worker dies.
"""

import json
import logging
import os
import queue
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sentinel_gate.errors import SentinelError
from sentinel_gate.kernel.visible import visible
from sentinel_gate.registry.archive import unpack
from sentinel_gate.verify import pipeline
from sentinel_gate.verify.dynamic.evidence import DynamicEvidence
from sentinel_gate.verify.evidence import Evidence, dump, load
from sentinel_gate.verify.findings import Ruling
from sentinel_gate.verify.judge import judge
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.reports.json_report import to_json
from sentinel_gate.verify.run import Run
from sentinel_gate.verify.stages import STAGES
from sentinel_gate.verify.supply.evidence import Audit
from sentinel_gate.verify.supply.graph import Ecosystem
from sentinel_gate.verify.supply.osv.match import match_graph
from sentinel_gate.verify.supply.osv.records import Advisory

Message = dict[str, Any]
Send = Callable[[Message], None]

_TIDY_SECONDS = 3
# No registry has longer names. One that is cut here still fits in an index, and matches nothing.
_LONGEST_NAME = 256


def collect(request: Message, folder: Path, send: Send) -> Message:
    given, earlier = request["options"], _read(request["evidence"]) if request["evidence"] else None
    options = Options(
        # The deployment's advisories are matched in `score`, so this machine's own are kept out of it.
        advisories=Path(os.devnull),
        rubric=earlier.rubric if earlier else given["rubric"],
        stubs=given["stubs"],
        probes=tuple(map(Path, given["probes"])),
        allow_private=given["allow_private"],
        start_timeout=given["start_timeout"],
    )
    stage = next(stage for stage in STAGES if stage.id == request["stage"])

    def progress(stage: str, doing: str) -> None:
        send({"progress": visible(doing)[:200]})

    with tempfile.TemporaryDirectory(dir=folder) as source:
        unpack(Path(request["archive"]).read_bytes(), Path(source))
        with Run(Project.open(Path(source)), options, progress) as run:
            return {"evidence": _write(pipeline.collect(run, stage, earlier or pipeline.begin(run)))}


def snapshot(request: Message) -> Message:
    found = set()
    for collected, name in _documents(_read(request["evidence"]), Audit):
        found |= load(Audit, collected[name]).graph.versions_to_match()
    return {"dependencies": sorted({tuple(visible(part)[:_LONGEST_NAME] for part in each) for each in found})}


def score(request: Message) -> Message:
    evidence, rulings = _read(request["evidence"]), tuple(Ruling(**ruling) for ruling in request["rulings"])
    for collected, name in _documents(evidence, Audit):
        collected[name] = dump(Audit, _matched(load(Audit, collected[name]), request["advisories"]))
    if stage := pipeline.next_stage(evidence, Options(rulings=rulings)):
        return {"next_stage": stage.id}
    tools = {
        definition["name"]: definition
        for collected, name in _documents(evidence, DynamicEvidence)
        for definition in load(DynamicEvidence, collected[name]).tools
    }
    return {"report": to_json(judge(evidence, rulings)), "tools": json.dumps(tools) if tools else None}


def _matched(audit: Audit, given: Message) -> Audit:
    """`given` has, for each ecosystem that was ever synced, its `date` and the records for each of its `packages`."""
    used = {ecosystem for ecosystem, _, _ in audit.graph.versions_to_match()}
    advisories = {
        (Ecosystem(ecosystem), name): [Advisory.from_json(body) for body in bodies]
        for ecosystem, known in given.items()
        for name, bodies in known["packages"].items()
    }
    return replace(
        audit,
        matches=match_graph(audit.graph, advisories),
        dates={ecosystem: given[ecosystem]["date"] for ecosystem in used if ecosystem in given},
        missing=tuple(
            f"the registry has no {ecosystem} advisories; its operator gets them with: sentinel advisories sync"
            for ecosystem in sorted(audit.graph.ecosystems)
            if ecosystem not in given
        ),
    )


def _documents(evidence: Evidence, kind: type) -> Iterator[tuple[Any, str]]:
    """Where evidence of that kind is: a stage's documents, and the key among them."""
    wanted = {(stage.id, each.id) for stage in STAGES for each in stage.collectors if each.evidence is kind}
    for record in evidence.stages:
        yield from ((record.collected, name) for name in record.collected if (record.stage, name) in wanted)


def _read(text: str) -> Evidence:
    return load(Evidence, json.loads(text))


def _write(evidence: Evidence) -> str:
    return json.dumps(dump(Evidence, evidence), separators=(",", ":"))


def _where(error: BaseException) -> str:
    """Never its message, which can quote a secret or the agent's output."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    return f"{type(error).__name__} at " + " > ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames)


class _ToWorker(logging.Handler):
    def __init__(self, send: Send) -> None:
        super().__init__(logging.ERROR)
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        self._send({"log": record.getMessage() + (f": {_where(error)}" if error else "")})


def _listen(requests: "queue.SimpleQueue[Message]", folder: Path) -> None:
    # Not sys.stdin, whose lock this thread would still hold when the interpreter shuts down.
    with open(os.dup(0), "rb") as lines:  # noqa: PTH123 (a descriptor)
        for line in lines:
            if line.endswith(b"\n"):
                requests.put(json.loads(line))
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(_TIDY_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(folder: Path, niceness: int) -> None:
    os.nice(niceness)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # So that nothing that a library prints can pass for an answer.
    answers, sending = os.fdopen(os.dup(1), "w"), threading.Lock()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def send(message: Message) -> None:
        with sending:
            print(json.dumps(message), file=answers, flush=True)

    logging.basicConfig(handlers=[logging.NullHandler()])
    logging.getLogger("sentinel_gate").addHandler(_ToWorker(send))
    requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, folder), daemon=True).start()
    work: dict[str, Callable[[Message], Message]] = {
        "collect": lambda request: collect(request, folder, send),
        "snapshot": snapshot,
        "score": score,
    }
    try:
        while request := requests.get():
            try:
                send({"answer": work[request["do"]](request)})
            except SentinelError as error:
                send({"refusal": str(error)})
            except Exception as error:
                send({"fault": _where(error)})
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
