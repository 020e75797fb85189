"""Fuzzes the parsers at length: .venv/bin/uv run --no-project --with atheris python -m benchmarks.fuzz [TARGET ...]

Each target gets the same share of the processor time. A third goes to stretching its inputs, to find work that grows
faster than they do, and the rest to atheris, guided by coverage. What breaks a property is saved in .cache/fuzz/.
"""

import argparse
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

from tests.fuzz.mutation import damage, stretches
from tests.fuzz.targets import REPOSITORY, Target, all_targets

FINDINGS = REPOSITORY / ".cache/fuzz"
_SMALL, _LARGE = 8_000, 64_000
# Eight times the input may take up to this many times as long, once it takes long enough to measure.
_MOST_GROWTH, _MEASURABLE_SECONDS, _LONGEST_SECONDS = 24, 0.2, 10

# On text that is not code, tree-sitter's recovery grows faster than the text. The stage's time limit bounds it.
_NOT_LINEAR = "source_"


class Overdue(BaseException):
    pass


class Trial:
    """One target, in a process of its own, since native code may crash."""

    def __init__(self, name: str, target: Target, seconds: float, seed: int) -> None:
        self._name, self._target, self._seed = name, target, seed
        self._until = time.process_time() + seconds
        self._tries = 0
        self._found: set[str] = set()
        # The timer cannot interrupt native code.
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds) + 6 * _LONGEST_SECONDS,) * 2)
        signal.signal(signal.SIGVTALRM, _overdue)

    def stretch(self) -> None:
        random = Random(f"{self._seed} {self._name}")
        while True:
            stretched = stretches(random.choice(self._target.seeds), random)
            (FINDINGS / f"{self._name}-last").write_bytes(large := stretched(_LARGE))
            if self._take(large) > _MEASURABLE_SECONDS:
                slow, quick = self._take(large), self._take(stretched(_SMALL))
                if slow > _MOST_GROWTH * quick:
                    self._report(f"growth-{len(self._found)}", f"{quick:.3f} s grew to {slow:.2f} s", large)
            self._end_if_due("stretched")

    def follow_coverage(self, corpus: Path) -> None:
        import atheris

        def mutate(data: bytes, most: int, seed: int) -> bytes:
            random = Random(seed)
            mutated = damage(data, random, self._target.seeds) if random.random() < 0.6 else atheris.Mutate(data, most)
            return mutated[:most]

        def try_one(data: bytes) -> None:
            self._take(data)
            self._end_if_due("guided")

        for number, seed in enumerate(self._target.seeds):
            (corpus / str(number)).write_bytes(seed)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        options = [f"-seed={self._seed}", "-max_len=16000", f"-artifact_prefix={FINDINGS}/{self._name}-"]
        atheris.Setup([self._name, *options, str(corpus)], try_one, custom_mutator=mutate)
        atheris.Fuzz()

    def _take(self, data: bytes) -> float:
        self._tries += 1
        began = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, _LONGEST_SECONDS)
        try:
            self._target.check(data)
        except (Exception, Overdue) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [each for each in frames if "sentinel_gate" in each.filename or "tests/fuzz" in each.filename][-1]
            self._report(f"{type(error).__name__}-{Path(ours.filename).stem}-{ours.lineno}", str(error), data)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return time.process_time() - began

    def _report(self, place: str, what: str, data: bytes) -> None:
        if place not in self._found:
            self._found.add(place)
            (FINDINGS / f"{self._name}-{place}").write_bytes(data)
            print(f"FOUND {self._name}-{place}: {what[:100]!a}", flush=True)

    def _end_if_due(self, how: str) -> None:
        if time.process_time() > self._until:
            (FINDINGS / f"{self._name}-last").unlink(missing_ok=True)
            print(f"{self._name:26} {self._tries:7} {how}", flush=True)
            os._exit(bool(self._found))


def _overdue(*_: object) -> None:
    raise Overdue(f"it took over {_LONGEST_SECONDS} s")


def in_child(name: str, work: Callable[[], object]) -> bool:
    """True if it found nothing."""
    if (child := os.fork()) == 0:
        try:
            os._exit(bool(work()))
        except Exception:
            traceback.print_exc()
            os._exit(2)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status not in (0, 1):
        print(f"FOUND {name}: its process ended with status {status}; see {FINDINGS}/{name}-*", flush=True)
    return status == 0


def run_all(given: argparse.Namespace, *, guided: bool) -> bool:
    """True if something was found."""
    if guided:
        import atheris

        # For as long as this process lives, since some of the package is imported only when it is used.
        atheris.instrument_imports(include=["sentinel_gate"]).__enter__()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    targets = {name: each for name, each in all_targets().items() if name in given.targets or not given.targets}
    if unknown := set(given.targets) - targets.keys():
        raise LookupError(f"there is no target {unknown.pop()}; choose from {', '.join(all_targets())}")
    seconds, clean = given.minutes * 60 / len(targets) * (2 if guided else 1) / 3, True
    for name, target in targets.items():
        if not guided and name.startswith(_NOT_LINEAR):
            continue
        with tempfile.TemporaryDirectory(prefix="sentinel-fuzz-") as scratch:

            def work(name: str = name, target: Target = target, scratch: str = scratch) -> None:
                tempfile.tempdir, corpus = scratch, Path(scratch, "corpus")
                corpus.mkdir()
                trial = Trial(name, target, seconds, given.seed)
                trial.follow_coverage(corpus) if guided else trial.stretch()

            clean &= in_child(name, work)
    return not clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--minutes", type=float, default=10, help="of processor time, in all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=("stretched", "guided"))
    given = parser.parse_args()
    FINDINGS.mkdir(parents=True, exist_ok=True)
    # Apart, because instrumenting the package would spoil the timings.
    halves = [given.only] if given.only else ["stretched", "guided"]
    clean = [in_child(half, partial(run_all, given, guided=half == "guided")) for half in halves]
    return not all(clean)


if __name__ == "__main__":
    sys.exit(main())
