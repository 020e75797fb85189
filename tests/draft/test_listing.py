from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from sentinel_gate.config.tools import Upstream
from sentinel_gate.draft.listing import list_tools
from sentinel_gate.draft.servers import Server


class TakesNoPost(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(405)


def test_a_web_server_that_is_no_mcp_server_is_left_out():
    with HTTPServer(("127.0.0.1", 0), TakesNoPost) as http:
        Thread(target=http.serve_forever, args=(0.01,)).start()
        try:
            (other,) = list_tools([Server("s", upstream=Upstream(url=f"http://127.0.0.1:{http.server_port}/mcp"))], 60)
        finally:
            http.shutdown()
    assert "no MCP server answered" in other.problem
