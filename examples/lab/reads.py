"""Remote read requests by hand."""

import snappy  # type: ignore[import]

from .client import Reply
from .server import Server
from .writes import field, varint

SAMPLES, STREAMED = 0, 1
HEADERS = {
    "Content-Type": "application/x-protobuf",
    "Content-Encoding": "snappy",
    "X-Prometheus-Remote-Read-Version": "0.1.0",
}


def _number(number: int, value: int) -> bytes:
    return varint(number << 3) + varint(value)


def ask(server: Server, name: str, start: float, end: float, response_type: int) -> Reply:
    """For all the series of a metric."""
    matcher = field(2, b"__name__") + field(3, name.encode())
    query = _number(1, round(start * 1000)) + _number(2, round(end * 1000)) + field(3, matcher)
    request = snappy.compress(field(1, query) + _number(2, response_type))
    reply = server.request("POST", "/api/v1/read", request, HEADERS)
    if reply.status != 200:
        raise AssertionError(f"the read was not served: {reply!r}")
    return reply
