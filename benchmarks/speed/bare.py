"""The yardstick: FastAPI, uvicorn and the gate's own pool, with one route that commits one row and checks nothing."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from sentinel_gate.store.database import Database, Location

TABLE = (
    "CREATE TABLE bare (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at timestamptz DEFAULT now(), body text)"
)


class Call(BaseModel):
    tool: str
    arguments: dict[str, Any]


def application(database: Database) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with database:
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/calls")
    async def call(body: Call) -> dict[str, str]:
        async with database.connection() as connection:
            await connection.execute("INSERT INTO bare (body) VALUES (%s)", (body.model_dump_json(),))
        return {"status": "released"}

    return app


if __name__ == "__main__":
    served = application(Database(Location(os.environ["SENTINEL_DATABASE_URL"])))
    uvicorn.run(
        served, port=int(sys.argv[1]), loop="uvloop", access_log=False, log_level="warning", server_header=False
    )
