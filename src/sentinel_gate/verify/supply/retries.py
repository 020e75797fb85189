"""An HTTP client that waits and asks again when a server says that it is being asked too often."""

import time
from typing import Any

import httpx2

_PAUSES = (0.5, 2, 8)
_LONGEST_PAUSE = 30


class PatientClient(httpx2.Client):
    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        for pause in _PAUSES:
            response = super().send(request, **options)
            asked = response.headers.get("Retry-After", "")
            if response.status_code != 429 and not (response.status_code == 503 and asked):
                return response
            response.close()
            time.sleep(min(float(asked), _LONGEST_PAUSE) if asked.isascii() and asked.isdigit() else pause)
        return super().send(request, **options)
