from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from sentinel_gate.config.tools import Upstream
from sentinel_gate.draft.listing import list_tools
from sentinel_gate.draft.servers import Server


class TakesNoPost(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(405)


def test_an_sse_url_with_no_type_is_named_as_the_likely_cause():
    with HTTPServer(("127.0.0.1", 0), TakesNoPost) as http:
        Thread(target=http.serve_forever, args=(0.01,)).start()
        try:
            base = f"http://127.0.0.1:{http.server_port}"
            sse, other = list_tools([Server(at, upstream=Upstream(url=f"{base}/{at}")) for at in ("sse", "mcp")], 60)
        finally:
            http.shutdown()
    assert "give its Streamable HTTP one" in sse.problem
    assert "no MCP server answered" in other.problem
    assert "SSE" not in other.problem
