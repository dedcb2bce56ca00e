"""A proxy before a real server, which notes each request and can answer or alter it."""

import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lab import free_port
from lab.ports import HOST


@dataclass
class Request:
    path: str
    headers: Message


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # freshet has cancelled the request, or has stopped

    def do_POST(self):
        box = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path.partition("?")[0], self.headers)
        box.requests.append(request)
        passed = {name: text for name, text in self.headers.items() if name != "Accept-Encoding"}
        reply = box.behind.request(self.command, self.path, body, passed)
        status, content_type, content = box.alter(request, reply) or (
            reply.status, reply.headers["Content-Type"], reply.body
        )
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Middlebox(ThreadingHTTPServer):
    """`alter(request, reply)` gives a status, a content type and a body; or None to pass it on."""

    request_queue_size = 128

    def __init__(self, behind):
        super().__init__((HOST, free_port()), Handler)
        self.behind = behind
        self.url = f"http://{HOST}:{self.server_port}"
        self.requests = []
        self.mend()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def mend(self):
        self.alter = lambda request, reply: None

    def count(self, path):
        return sum(request.path == path for request in list(self.requests))

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
