"""An approval's event as a message for Slack's incoming webhooks, and for services that copy them."""

import re
from typing import Any
from urllib.parse import quote

from sentinel_gate.kernel.visible import visible
from sentinel_gate.store.registry.outbox import Event

_FIELDS = {"agent": "Agent", "tool": "Tool", "expires_at": "Expires", "decided_by": "Decided by"}
_DECISIONS = {"approved": "A held call was approved.", "rejected": "A held call was rejected."}
_LONGEST_VALUE = 200


def message(event: dict[str, Any]) -> dict[str, Any]:
    """Only fixed words and the approval's link are markup. Names are plain text, and arguments never appear."""
    data = event["data"]
    if event["type"] == Event.APPROVAL_REQUESTED:
        text = "A call is waiting for approval."
    else:
        text = _DECISIONS.get(data.get("state"), "An approval was decided.")
    if url := data.get("console_url") or data.get("url"):
        text += f" <{quote(url, safe=':/?#=%&[]').replace('&', '&amp;')}|Open the approval>"
    fields = [
        {"type": "plain_text", "text": f"{label}: {_inert(data[name])}", "emoji": False}
        for name, label in {"approval": "Approval", **_FIELDS}.items()
        if data.get(name)
    ]
    section = {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}, "fields": fields}
    return {"text": text, "blocks": [section], "unfurl_links": False}


def _inert(value: object) -> str:
    """Without what makes a link or a mention, for a service that reads markup even in plain text."""
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return re.sub(r"[<>&`*~|\[\]]|://|(?<!\w)@", "?", visible(text))[:_LONGEST_VALUE]
