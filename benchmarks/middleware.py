"""The CPU that back-pressure, request ids and metrics add to a call, untraced: python -m benchmarks.middleware

The real middleware and hooks go around a door that does nothing, and that door's own time is taken off.
"""

import asyncio
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from sentinel_gate.config.load import load
from sentinel_gate.enforce.capacity import Bulkheads
from sentinel_gate.kernel.verdicts import denial
from sentinel_gate.server.middleware import Middleware
from sentinel_gate.server.pressure import Pressure
from sentinel_gate.server.status_routes import with_status_routes
from sentinel_gate.server.telemetry import Telemetry
from sentinel_gate.store.keys import KeyRole

CALLS, ROUNDS = 5_000, 15
CONFIG = "agents: {assistant: {}}\ntools: {send: {effect: write, run: {http: 'http://127.0.0.1:1/never-called'}}}\n"
HEADERS = [
    *((b"host", b"127.0.0.1:8700"), (b"accept", b"*/*"), (b"accept-encoding", b"gzip"), (b"user-agent", b"client")),
    *((b"authorization", b"Bearer " + b"k" * 52), (b"content-type", b"application/json"), (b"content-length", b"80")),
]


async def measure(folder: Path) -> float:
    (folder / "sentinel.yaml").write_text(CONFIG)
    config, verdict = load(folder / "sentinel.yaml"), denial("rule", "A reason.")
    telemetry, bulkheads, pressure = Telemetry(config, "benchmark"), Bulkheads(), Pressure()
    runtime = SimpleNamespace(config=config, gate=None, waiting=SimpleNamespace(ended=asyncio.Event()))
    known = {"sentinel.key": SimpleNamespace(name="assistant", role=KeyRole.AGENT)}

    async def receive():
        return {"type": "http.request", "body": b""}

    async def send(_message):
        pass

    async def bare(_scope, receive, send):
        await receive()
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"0")]})
        await send({"type": "http.response.body"})

    async def hooked(scope, receive, send):
        with bulkheads.for_call(config, "assistant", "send"):
            telemetry.decided("assistant", "send", "conversation", "call", verdict, time.perf_counter())
            telemetry.executed("send", "call", "executed", time.perf_counter())
            telemetry.recorded("call.decided")
            telemetry.recorded("call.finished")
            telemetry.trace_headers()
        await bare(scope, receive, send)

    generation = SimpleNamespace(
        runtime=runtime, app=pressure.around(with_status_routes(hooked, None, None)), requests=0
    )

    async def seconds(app) -> float:
        began = time.process_time()
        for _ in range(CALLS):
            scope = {"method": "POST", "path": "/v1/conversations/conv_0123456789abcdef/calls", "headers": HEADERS}
            await app(scope | known, receive, send)
        return (time.process_time() - began) / CALLS

    front = Middleware(SimpleNamespace(current=generation), pressure, telemetry)
    return min([await seconds(front) for _ in range(ROUNDS)]) - min([await seconds(bare) for _ in range(ROUNDS)])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(f"{asyncio.run(measure(Path(folder))) * 1e6:.1f} µs a call (the best of {ROUNDS} rounds of {CALLS:,})")


if __name__ == "__main__":
    main()
