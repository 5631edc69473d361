"""An HTTP server on loopback. A provider's `answer(path, body)` gives JSON, or a list of events."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Refusal(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


@contextmanager
def serving(provider):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status, kind = 200, "application/json"
            try:
                answer = provider.answer(self.path, body)
            except Refusal as refusal:
                error = {"type": "invalid_request_error", "message": str(refusal)}
                status, answer = refusal.status, {"type": "error", "error": error}
                if self.path.endswith("/converse"):
                    answer = {"message": str(refusal), "__type": "ValidationException"}
            text = json.dumps(answer)
            if isinstance(answer, list):
                kind = "text/event-stream"
                text = "".join(
                    f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in answer
                )
            with suppress(ConnectionError):  # a client that has timed out
                self.send_response(status)
                self.send_header("content-type", kind)
                self.send_header("content-length", str(len(text)))
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        provider.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield provider
        finally:
            server.shutdown()
