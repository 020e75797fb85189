"""Times backup, restore and a rotation of the secret key, each as its command, on a generated deployment.

python -m benchmarks.maintenance [--records N]
"""

import argparse
import asyncio
import os
import secrets
import subprocess
import tempfile
import time
from pathlib import Path

from sentinel_gate.audit import seals
from sentinel_gate.kernel.events import Message, Provenance
from sentinel_gate.store import events
from sentinel_gate.store.cluster import Cluster
from sentinel_gate.store.database import connect
from sentinel_gate.store.keyring import open_keyring
from sentinel_gate.store.migrate import migrate
from tests.support.deployment import SENTINEL, Deployment

EVENTS_A_CONVERSATION = 20
RECORDS = """
    INSERT INTO audit_records (kind, agent, conversation, tool, verdict, detail)
    SELECT 'call.decided', 'assistant', 'c' || n / 20, 'send', 'allow', json_build_object(
        'call', md5(n::text), 'digest', sha256(n::text::bytea)::text,
        'arguments', json_build_object('to', n || '@example.com'),
        'reasons', json_build_array(json_build_object('rule', 'untainted', 'message', 'Nothing untrusted was read.')))
    FROM generate_series(1, %s) n
"""


async def fill(url: str, count: int) -> str:
    """That many records, and as many messages of 1 kB. Gives the database's size."""
    async with await connect(url) as connection:
        await migrate(connection)
        keyring, message = await open_keyring(connection), Message(Provenance.USER_INPUT, "word " * 200)
        await connection.execute(RECORDS, (count,))
        await seals.seal_waiting(connection, keyring)
        ids = [f"c{number}" for number in range(count // EVENTS_A_CONVERSATION)]
        await connection.execute(
            "INSERT INTO conversations (id, agent, events) SELECT unnest(%s::text[]), 'assistant', %s",
            (ids, EVENTS_A_CONVERSATION),
        )
        async with (
            connection.cursor() as cursor,
            cursor.copy("COPY events (conversation, seq, sealed) FROM STDIN") as copy,
        ):
            for id in ids:
                for seq in range(1, EVENTS_A_CONVERSATION + 1):
                    await copy.write_row((id, seq, events.seal(keyring, id, seq, message)))
        size = await connection.execute("SELECT pg_size_pretty(pg_database_size(current_database())) AS size")
        return (await size.fetchone())["size"]


def timed(*arguments: object) -> None:
    began = time.monotonic()
    process = subprocess.Popen([*SENTINEL, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    seconds, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(f"{arguments[0]:8} {seconds:6.1f} s, {cpu:6.1f} s of its own CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    count = parser.parse_args().records
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        with Cluster(folder) as postgres, Deployment(postgres, folder) as deployment:
            os.environ |= deployment.environment | {"SENTINEL_NEW_SECRET_KEY": secrets.token_hex(32)}
            print(f"{count:,} records and messages: {asyncio.run(fill(deployment.url, count))}")
            timed("backup", file := folder / "backup.zip")
            print(f"the file has {file.stat().st_size / 1e6:.0f} MB")
            timed("restore", file, "--replace")
            timed("keys", "rotate-secret")


if __name__ == "__main__":
    main()
