import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server:
    """Answers each path in `pages`: bytes or text as they are, a number as a status, anything else as JSON.

    A function is called for its answer.
    """

    def __init__(self):
        self.pages = {}
        self.requests = []
        self.authorizations = {}
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_HEAD(self):
                self.send_response(200)
                self.end_headers()

            def do_GET(self):
                outer.requests.append(self.path)
                outer.authorizations[self.path] = self.headers.get("Authorization")
                page = outer.pages.get(self.path, outer.pages.get("*", 404))
                page = page() if callable(page) else page
                status, page = (page, b"") if isinstance(page, int) else (200, page)
                is_json = not isinstance(page, bytes | str)
                body = json.dumps(page) if is_json else page
                body = body.encode() if isinstance(body, str) else body
                self.send_response(status)
                self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json" if is_json else "text/html")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 64

        self._server = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
