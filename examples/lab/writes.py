"""Remote write 1.0 by hand, for samples that no scraper would send."""

import struct
from collections.abc import Iterable, Mapping

from .client import Reply
from .server import Server

HEADERS = {
    "Content-Type": "application/x-protobuf",
    "Content-Encoding": "snappy",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}
_MARKER = struct.pack("<Q", 0x7FF0000000000002)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    """A protobuf string or message."""
    return varint(number << 3 | 2) + varint(len(content)) + content


def labels(name: str, /, **others: str) -> bytes:
    pairs = sorted({"__name__": name, **others}.items())
    return b"".join(
        field(1, field(1, key.encode()) + field(2, text.encode())) for key, text in pairs
    )


def samples(values: Mapping[float, float | None]) -> bytes:
    """By their times in seconds. None is a staleness marker."""
    return b"".join(
        field(2, b"\x09%b\x10%b" % (
            _MARKER if value is None else struct.pack("<d", value), varint(round(time * 1000))
        ))
        for time, value in values.items()
    )


def message(series: Iterable[bytes]) -> bytes:
    """Each series is its `labels` + its `samples`."""
    return b"".join(field(1, each) for each in series)


def send(server: Server, series: Iterable[bytes], headers: Mapping[str, str] = {}) -> Reply:
    content = message(series)
    # Snappy's block format, as a single literal, so that the demo needs no library.
    literal = b"\xfc" + struct.pack("<I", len(content) - 1) + content if content else b""
    body = varint(len(content)) + literal
    return server.request("POST", "/api/v1/write", body, {**HEADERS, **headers})
