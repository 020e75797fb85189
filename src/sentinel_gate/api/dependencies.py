"""The services that a route can ask for. Each is that of the configuration under which the request arrived."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any

from fastapi import Depends
from starlette.requests import Request

from sentinel_gate.audit.log import AuditLog
from sentinel_gate.config.load import Configuration
from sentinel_gate.doors.http.routing import TheTeam
from sentinel_gate.enforce.scanning import Detector
from sentinel_gate.enforce.waiting import Waiting
from sentinel_gate.registry.context import RegistryContext
from sentinel_gate.review.decisions import Review
from sentinel_gate.store.database import Database
from sentinel_gate.store.keyring import Keyring


def _service(name: str) -> Callable[[Request], Any]:
    """The server's middleware puts its runtime in the scope of every request."""
    return lambda request: attrgetter(name)(request.scope["sentinel.runtime"])


def _dependency(name: str) -> Any:
    # A coroutine, since FastAPI would call a plain function in a thread.
    async def provide(request: Request) -> Any:
        return _service(name)(request)

    return Depends(provide)


async def _review(request: Request, team: TheTeam) -> Review:
    review: Review = _service("review")(request)
    return review.acting(team, "console" if "sentinel.session" in request.scope else "api")


database_of: Callable[[Request], Database] = _service("database")
keyring_of: Callable[[Request], Keyring] = _service("keyring")
waiting_of: Callable[[Request], Waiting] = _service("waiting")

TheAudit = Annotated[AuditLog, _dependency("audit")]
TheConfig = Annotated[Configuration, _dependency("config")]
TheDatabase = Annotated[Database, _dependency("database")]
TheDetector = Annotated[Detector | None, _dependency("detector")]
TheKeyring = Annotated[Keyring, _dependency("keyring")]
TheRegistry = Annotated[RegistryContext, _dependency("registry")]
TheReview = Annotated[Review, Depends(_review)]
