"""A stand-in for Slack: three methods of its Web API, and the requests that it sends when a button is clicked.

It is written from Slack's documented formats, and Slack's own SDK validates each block. It is not Slack.
"""

import hashlib
import hmac
import json
import secrets
import time
from itertools import count
from urllib.parse import urlencode

import httpx2
from slack_sdk.models.blocks import Block

from tests.support.deployment import eventually
from tests.support.witness import Witness


class Slack(Witness):
    def __init__(self):
        super().__init__()
        self.token, self.secret = f"xoxb-{secrets.token_hex(12)}", secrets.token_hex(16)
        # By timestamp, each as it is now.
        self.messages = {}
        # How many of the next posts to turn away.
        self.failures = 0
        self._stamps = (f"1700000000.{number:06}" for number in count())
        self.replies = {"/chat.postMessage": self._post, "/chat.update": self._update}

    def settings(self, **more):
        return json.dumps({"bot_token": self.token, "signing_secret": self.secret, "api_url": self.url, **more})

    def _post(self, message):
        if self.failures:
            self.failures -= 1
            return 429, {"ok": False, "error": "ratelimited"}
        return self._keep(message | {"ts": next(self._stamps), "channel": _id_of(message["channel"])})

    def _update(self, message):
        if self.messages.get(message["ts"], {}).get("channel") != message["channel"]:
            return 200, {"ok": False, "error": "message_not_found"}
        return self._keep(message)

    def _keep(self, message):
        if self.requests[-1]["headers"]["Authorization"] != f"Bearer {self.token}":
            return 200, {"ok": False, "error": "invalid_auth"}
        assert len(message["blocks"]) <= 50
        for block in message["blocks"]:
            assert Block.parse(block).to_dict() == block
        self.messages[message["ts"]] = message
        return 200, {"ok": True, "channel": message["channel"], "ts": message["ts"]}

    def message(self, *texts):
        """The message that has all of these, once there is one."""
        return eventually(
            lambda: next((m for m in list(self.messages.values()) if all(t in json.dumps(m) for t in texts)), None)
        )

    def click(self, url, message, action, member, *, value=None, age=0, secret=None):
        clicked = {"type": "button", "action_id": action, "value": value or buttons(message)[action].get("value")}
        payload = {"type": "block_actions", "user": {"id": member}, "channel": {"id": message["channel"]}}
        body = urlencode({"payload": json.dumps(payload | {"message": message, "actions": [clicked]})})
        stamp = str(int(time.time()) - age)
        signature = hmac.new((secret or self.secret).encode(), f"v0:{stamp}:{body}".encode(), hashlib.sha256)
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "X-Slack-Request-Timestamp": stamp,
            "X-Slack-Signature": f"v0={signature.hexdigest()}",
        }
        return httpx2.post(f"{url}/v1/slack/interactions", content=body, headers=headers, verify=False, trust_env=False)


def buttons(message):
    return {each["action_id"]: each for b in message["blocks"] if b["type"] == "actions" for each in b["elements"]}


def _id_of(channel):
    """A message is posted to a name or an id, but is updated only by the id."""
    return "C" + channel[1:].upper() if channel.startswith("#") else channel
