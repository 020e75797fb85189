"""What the gate tells whoever watches it: names, verdicts and times, and never content."""

from sentinel_gate.kernel.verdicts import Verdict


class Observer:
    """This one ignores everything. A server puts in one that keeps metrics and traces.

    Each method is called when its step has ended. `began` is the `time.perf_counter()` of the step's start.
    """

    def decided(self, agent: str, tool: str, conversation: str, call: str, verdict: Verdict, began: float) -> None:
        """A verdict was committed. `tool` is as the agent wrote it, so it may be any text."""

    def executed(self, tool: str, call: str, status: str, began: float) -> None:
        """A dispatched call ended, or was given up."""

    def scanned(self, state: str, began: float) -> None:
        """The detector finished with one message or result."""

    def worked(self, task: str, succeeded: bool, began: float) -> None:
        """A worker ran one of the registry's jobs."""

    def recorded(self, kind: str) -> None:
        """An audit record was written, in a transaction that may yet fail."""

    def trace_headers(self) -> dict[str, str]:
        """For a request to a tool or a provider, so that it joins the present trace."""
        return {}
