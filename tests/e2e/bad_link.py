"""A middlebox that can also spoil the bytes of its replies, and misstate the time."""

import io
import socket
import struct
import time

from middlebox import Handler, Middlebox


def deliver(handler, data):
    handler.connection.sendall(data)


def reset(handler, data):
    handler.connection.sendall(data[: len(data) // 2])
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.rfile.close()
    handler.connection.close()
    handler.close_connection = True


def close_early(handler, data):
    handler.connection.sendall(data[:-1])
    handler.close_connection = True


def stall(handler, data):
    while handler.server.carry is stall:
        time.sleep(0.1)
    handler.close_connection = True


def trickle(handler, data):
    head, separator, body = data.partition(b"\r\n\r\n")
    handler.connection.sendall(head + separator)
    for index in range(len(body) - 1):
        handler.connection.sendall(body[index:index + 1])
        time.sleep(0.2 if handler.server.carry is trickle else 0)
    handler.close_connection = True


class SpoilingHandler(Handler):
    def do_POST(self):
        wire, self.wfile = self.wfile, io.BytesIO()
        super().do_POST()
        data, self.wfile = self.wfile.getvalue(), wire
        self.server.carry(self, data)

    do_GET = do_POST

    def date_time_string(self, timestamp=None):
        return super().date_time_string(time.time() + self.server.skew)


class BadLink(Middlebox):
    """`carry(handler, data)` sends each whole reply. `skew` is added to its Date."""

    def __init__(self, behind):
        super().__init__(behind)
        self.RequestHandlerClass = SpoilingHandler

    def mend(self):
        super().mend()
        self.carry = deliver
        self.skew = 0
