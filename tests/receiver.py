"""An HTTP server on loopback that keeps what it is sent and answers as a test tells it to."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """`answer(call)` gives a status, or the raw answer in pieces."""

    request_queue_size = 64

    def __init__(self, answer=lambda call: 204, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.calls = []
        self.closing = threading.Event()
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/hook"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        call = Call(self.path, {name.lower(): text for name, text in self.headers.items()}, body)
        self.server.calls.append(call)
        answer = self.server.answer(call)
        if isinstance(answer, int):
            answer = [f"HTTP/1.0 {answer} Answer\r\n\r\n".encode()]
        with suppress(OSError):
            for piece in answer:
                self.wfile.write(piece)
