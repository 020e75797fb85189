"""What signals ask of a server or a worker."""

import asyncio
import os
import signal
from collections.abc import Callable

CAUGHT = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)
_STDERR = 2


class Signals:
    """SIGTERM and SIGINT stop, SIGHUP reloads. SIGQUIT, or a second SIGINT, stops without waiting for requests."""

    def __init__(self, *, supervised: bool = False) -> None:
        self.stop, self.hurry, self.reload = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._on_terminal = os.isatty(_STDERR)
        self._handlers: dict[signal.Signals, Callable[[], None]] = {
            signal.SIGTERM: self.stop.set,
            # A terminal sends Ctrl-C to every process. It is for the supervisor to say what follows.
            signal.SIGINT: (lambda: None) if supervised else self._interrupt,
            signal.SIGQUIT: self._quit,
            signal.SIGHUP: self._hang_up,
        }

    def catch_early(self) -> None:
        """A SIGHUP that comes during start-up must neither end the process nor be lost."""
        self.catch(signal.SIGHUP)

    def catch(self, *numbers: signal.Signals) -> None:
        """Without an event loop."""
        for number in numbers:
            signal.signal(number, lambda caught, _: self._handlers[signal.Signals(caught)]())

    def attach(self) -> None:
        """From then on, a signal sets an event and ends nothing itself."""
        for number, handler in self._handlers.items():
            asyncio.get_running_loop().add_signal_handler(number, handler)

    def _interrupt(self) -> None:
        (self.hurry if self.stop.is_set() else self.stop).set()

    def _quit(self) -> None:
        self.stop.set()
        self.hurry.set()

    def _hang_up(self) -> None:
        # The signal's first meaning: a server started by hand must not outlive its window.
        terminal_closed = self._on_terminal and not os.isatty(_STDERR)
        (self.stop if terminal_closed else self.reload).set()
