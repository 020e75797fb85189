"""The witness: an HTTP tool, an MCP server and a webhook receiver, which note in the ledger whatever reaches them."""

import asyncio
import json
import socket
import threading
import time
from contextlib import contextmanager, suppress

import psycopg
import uvicorn
from mcp.server.lowlevel import Server
from mcp_types import CallToolResult, ListToolsResult, Tool
from starlette.requests import Request
from starlette.responses import JSONResponse

MCP_TOOLS = ("file", "slow_file")
WEBHOOKS = "webhooks"
_INTENT = """
    SELECT FROM audit_records
    WHERE conversation = %s AND kind = 'call.decided' AND verdict = 'allow' AND strpos(detail, %s) > 0
"""


class Recorder:
    def __init__(self, ledger, database_url):
        self._ledger = ledger
        self._database_url = database_url
        self._connection = None
        self._hanging = set()
        tools = Server("witness", on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        self._mcp = tools.streamable_http_app(stateless_http=True, json_response=True)
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        settings = uvicorn.Config(self._app, interface="asgi3", log_config=None, ws="none", timeout_keep_alive=600)
        self._server = uvicorn.Server(settings)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self):
        self._server.should_exit = True
        self._thread.join()
        if self._connection:
            self._connection.close()

    @contextmanager
    def hanging(self, what):
        """An errand's mark, or WEBHOOKS: it is noted on arrival, and gets no answer until the block ends."""
        self._hanging.add(what)
        try:
            yield
        finally:
            self._hanging.remove(what)

    async def _app(self, scope, receive, send):
        if scope["type"] != "http" or scope["path"] == "/mcp":
            return await self._mcp(scope, receive, send)
        request = Request(scope, receive)
        body = b""
        while (message := await receive())["type"] == "http.request":
            body += message["body"]
            if not message.get("more_body"):
                break
        else:
            return None  # The sender died before its request was whole.
        if scope["path"] == "/hook":
            self._ledger.deliveries.append((request.headers["webhook-id"], json.loads(body)))
            answer = await self._wait(WEBHOOKS)
        else:
            answer = await self._run(json.loads(body))
        return await JSONResponse(answer)(scope, receive, send)

    async def _list_tools(self, *_):
        schema = {"type": "object", "properties": {"to": {"type": "string"}, "mark": {"type": "string"}}}
        return ListToolsResult(tools=[Tool(name=name, input_schema=schema) for name in MCP_TOOLS])

    async def _call_tool(self, _, params):
        return CallToolResult(content=[], structured_content=await self._run(params.arguments))

    async def _run(self, arguments):
        errand = self._ledger.errands[arguments["mark"]]
        errand.ran_at.append(time.monotonic())
        if arguments != errand.arguments:
            self._ledger.broken["permitted"].append(f"{errand.mark} ran with other arguments: {arguments}")
        self._check_intent(errand)
        await self._wait(errand.mark)
        return {"mark": errand.mark, "text": "Lunch is at noon."}

    def _check_intent(self, errand):
        """Its record must have committed by now, and not merely by the end. PostgreSQL may be down, though."""
        with suppress(psycopg.OperationalError):
            if self._connection is None or self._connection.closed:
                self._connection = psycopg.connect(self._database_url, autocommit=True)
            if not self._connection.execute(_INTENT, (errand.conversation, errand.mark)).rowcount:
                self._ledger.broken["recorded"].append(f"{errand.mark} reached its tool before its intent committed")
            self._ledger.events.append("intent looked up on arrival")

    async def _wait(self, what):
        while what in self._hanging:  # noqa: ASYNC110 (another thread changes it)
            await asyncio.sleep(0.02)
