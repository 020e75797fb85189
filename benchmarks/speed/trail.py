"""What a long audit trail costs: python -m benchmarks.speed.trail [RECORDS]

A decision's time on an empty trail and on a long one, and the memory that exporting and verifying each takes.
"""

import asyncio
import hashlib
import itertools
import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import psutil

from benchmarks.gate import write_config
from benchmarks.speed.bench import RELEASED, Gate, bench, compare
from benchmarks.speed.load import drive
from sentinel_gate.audit import chain, seals
from sentinel_gate.store import audit
from sentinel_gate.store.database import Connection, connect, only
from sentinel_gate.store.keyring import Keyring
from tests.support.deployment import SENTINEL

ROUNDS, SAMPLE, CONNECTIONS = 10, 200, 32
CHUNK, RECORDS_A_CONVERSATION = 100_000, 20
COLUMNS = ("id", "at", "kind", "actor", "agent", "conversation", "tool", "verdict", "detail")


async def lengthen(gate: Gate, keyring: Keyring, count: int) -> None:
    """Copies of a real decision's record, from past conversations, in a chain that is really sealed and signed."""
    async with await connect(gate.environment["SENTINEL_DATABASE_URL"]) as connection:
        await seals.seal_waiting(connection, keyring)
        model = audit.as_json(await only(connection, "SELECT * FROM audit_records WHERE tool = 'inbox' LIMIT 1"))
        # They come sealed, so they must not join the sealer's queue.
        await connection.execute("SET session_replication_role = replica")
        began = datetime.now(UTC) - timedelta(seconds=count)
        for done in range(0, count, CHUNK):
            await append(connection, keyring, model, began + timedelta(seconds=done), min(CHUNK, count - done))
        await connection.execute("VACUUM ANALYZE")
        await connection.execute("CHECKPOINT")


async def append(connection: Connection, keyring: Keyring, model: dict, began: datetime, count: int) -> None:
    head = await seals.head(connection, keyring.public_key)
    seq, previous, detail = head.seq, head.hash, json.dumps(model["detail"])
    taken = "SELECT setval('audit_records_id_seq', nextval('audit_records_id_seq') + %s) AS last"
    first = (await only(connection, taken, (count,)))["last"] - count
    records, sealed = [], []
    for number in range(count):
        conversation = hashlib.sha256(b"%d" % (seq // RECORDS_A_CONVERSATION)).hexdigest()[:24]
        at = audit.timestamp(began + timedelta(seconds=number))
        record = model | {"id": first + number, "at": at, "conversation": f"conv_{conversation}"}
        seq += 1
        previous = chain.seal(record, seq, previous)
        records.append([*(record[column] for column in COLUMNS[:-1]), detail])
        sealed.append([seq, record["id"], bytes.fromhex(previous), None, None])
    checkpoint = chain.Checkpoint.sign(keyring.signing, seq, previous, audit.timestamp(datetime.now(UTC)))
    sealed[-1][3:] = checkpoint.at, bytes.fromhex(checkpoint.signature)
    async with connection.transaction():
        for table, rows in ((f"audit_records ({', '.join(COLUMNS)})", records), ("audit_seals", sealed)):
            async with connection.cursor().copy(f"COPY {table} FROM STDIN".encode()) as copy:
                for row in rows:
                    await copy.write_row(row)
        # As in a deployment that grew to this size, the console has counted them already.
        await connection.execute("UPDATE activity_progress SET seq = %s", (seq,))


def peak(gate: Gate, *arguments: str) -> str:
    began, most = time.monotonic(), 0
    command = [*SENTINEL, "audit", *arguments]
    with subprocess.Popen(command, env=os.environ | gate.environment, stdout=subprocess.DEVNULL) as process:
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            most = max(most, watched.memory_info().rss)
            time.sleep(0.05)
    assert process.returncode == 0
    return f"{most / 1e6:.0f} MB, {time.monotonic() - began:.0f} s"


def main(count: int) -> None:
    with bench() as running:
        config = write_config(running.folder, detection=True)
        gates = [running.gate(config, name) for name in ("short", "long")]
        requests = [[gate.requests("mail") for _ in range(CONNECTIONS)] for gate in gates]
        asyncio.run(lengthen(gates[1], Keyring((running.folder / "secret.key").read_text().strip()), count))

        alone, loaded = [], []
        for _ in range(ROUNDS):
            sides = list(zip(gates, requests, strict=True))
            alone.append([gate.median_ms(itertools.islice(mails[0], SAMPLE)) for gate, mails in sides])
            loaded.append([1000 / drive(gate.url, mails, RELEASED, 1).rate for gate, mails in sides])
        compare("one call at a time, on a new trail", f"after {count:,} records", alone)
        compare(f"{CONNECTIONS} connections, time for each decision", f"after {count:,} records", loaded)
        for command in ("export", "verify"):
            print(f"sentinel audit {command}: {peak(gates[0], command)} on the short trail;", end=" ")
            print(f"{peak(gates[1], command)} on the long one", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
