"""A deployment with a long history: the demo's real conversations, copied over 29 days, sealed and counted."""

import asyncio
import json
import os
import re
import signal
import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path

import httpx2
from psycopg.types.json import Json

from sentinel_gate.audit import seals
from sentinel_gate.config.load import load
from sentinel_gate.review import tally
from sentinel_gate.server.services import Services, open_services
from sentinel_gate.store.database import Location, every
from tests.support.deployment import SENTINEL, eventually

_DAYS = 29
_ID = re.compile(r"\b((?:conv|call|apr)_)[0-9a-f]{8}")
# Each table's rows to copy, and where its encrypted column is encrypted for.
_TABLES = {
    "conversations": ("ORDER BY created_at", "sealed_user", "{id}/user"),
    "events": ("ORDER BY at", "sealed", "{conversation}/{seq}"),
    "approvals": ("ORDER BY number", "sealed", "{id}"),
    "calls": ("ORDER BY number", None, None),
    "audit_records": ("WHERE conversation IS NOT NULL ORDER BY id", None, None),
}


def play_demo(folder: Path) -> None:
    """Leaves its deployment in `folder/demo`, with its agents verified."""
    log = folder / "demo.log"
    env = os.environ | {"SENTINEL_HOME": str(folder)}
    with log.open("w") as out, subprocess.Popen([*SENTINEL, "demo"], env=env, stdout=out, stderr=out) as demo:
        try:
            eventually(lambda: demo.poll() is not None or "Ctrl-C" in log.read_text(), 300)
            url, code = re.search(r"(\S+)/sign-in/#code=(\S+)", log.read_text()).groups()
            with httpx2.Client(base_url=url) as admin:
                admin.post("/v1/session", json={"code": code}, headers={"Sentinel-CSRF": "1"})
                while not all(agent["run"] for agent in admin.get("/v1/agents").json()["items"]):
                    time.sleep(1)
        finally:
            demo.send_signal(signal.SIGINT)


def lengthen(location: Location, records: int) -> None:
    async def run() -> None:
        async with open_services(load(Path(os.devnull)), location) as services:
            await _copy(services, records)
            async with services.database.connection() as connection:
                await connection.execute("ANALYZE")
                await seals.seal_waiting(connection, services.keyring)
                await connection.execute("VACUUM ANALYZE")
            began = time.perf_counter()
            while await tally.count_more(services.database):
                pass
            print(f"Counting the whole trail, as after an upgrade: {time.perf_counter() - began:.0f} s")

    asyncio.run(run())


async def _copy(services: Services, records: int) -> None:
    async with services.database.transaction() as connection:
        tables = {name: await every(connection, f"SELECT * FROM {name} {how[0]}") for name, how in _TABLES.items()}
        copies = -(-records // len(tables["audit_records"]))
        for name, rows in tables.items():
            _, sealed, place = _TABLES[name]
            for row in rows:
                row.pop("id" if name == "audit_records" else "number", None)
                # An application's name for a conversation is unique.
                row.pop("name", None)
                if row.get(sealed):
                    row[sealed] = json.dumps(services.keyring.decrypt(row[sealed], place.format(**row)))
            async with connection.cursor().copy(f"COPY {name} ({', '.join(rows[0])}) FROM STDIN") as copy:
                for number in range(copies):
                    # An odd multiplier gives each copy other ids, which are spread as random ones are.
                    ids = rf"\g<1>{(number + 1) * 2654435761 % 2**32:08x}"
                    age = timedelta(days=_DAYS) * (1 - number / copies)
                    for row in rows:
                        new = {column: _moved(value, ids, age) for column, value in row.items()}
                        if new.get(sealed):
                            new[sealed] = services.keyring.encrypt(json.loads(new[sealed]), place.format(**new))
                        if new.get("scan_spans") is not None:
                            new["scan_spans"] = Json(new["scan_spans"])
                        await copy.write_row(list(new.values()))


def _moved(value: object, ids: str, age: timedelta) -> object:
    if isinstance(value, str):
        return _ID.sub(ids, value)
    return value - age if isinstance(value, datetime) else value
