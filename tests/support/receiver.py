"""A webhook receiver on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def running_receiver(*answers):
    """Gives its URL and the calls it has had. It answers with these statuses, then 200; None never answers."""
    calls, waiting, over = [], list(answers), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            calls.append({"key": self.headers["Idempotency-Key"], **body})
            status = waiting.pop(0) if waiting else 200
            if status is None:
                over.wait()
                return
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/secret-path", calls
        finally:
            over.set()
            server.shutdown()
