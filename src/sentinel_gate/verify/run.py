"""One verification in progress: its inputs, and what its stages share."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Protocol, Self, TypeVar, cast

from sentinel_gate.errors import SentinelError
from sentinel_gate.verify.manifest import Manifest
from sentinel_gate.verify.options import Options
from sentinel_gate.verify.project import Project
from sentinel_gate.verify.targets.inference import manifest_for
from sentinel_gate.verify.targets.target import Target

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, stage: str, doing: str) -> None: ...


class Run:
    """A context manager: leaving it releases everything that was put on `cleanup`."""

    def __init__(
        self, target: Target | Project, options: Options | None = None, progress: Progress | None = None
    ) -> None:
        self.target = target if isinstance(target, Target) else Target(project=target)
        self.project = self.target.project
        self.options = options or Options()
        self.manifest_file = manifest_for(self.target, self.options)
        self.cleanup = ExitStack()
        self.stage = ""
        self._progress = progress
        self._shared: dict[Callable[[Run], Any], Any] = {}

    @property
    def manifest(self) -> Manifest | None:
        """None when it is missing or invalid."""
        return self.manifest_file.manifest

    def progress(self, doing: str) -> None:
        if self._progress:
            self._progress(self.stage, doing)

    def shared(self, make: Callable[["Run"], T]) -> T:
        """`make(run)`, called once in this run. A failure is kept too, so that a slow one is not repeated."""
        if make not in self._shared:
            try:
                self._shared[make] = make(self)
            except SentinelError as error:
                self._shared[make] = error
        if isinstance(made := self._shared[make], SentinelError):
            raise made
        return cast(T, made)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()
