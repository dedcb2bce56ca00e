"""Writes the past into a server by remote write, so that nobody has to wait for it."""

import struct
from collections.abc import Iterable, Mapping, Sequence

from .server import Server

STALENESS_MARKER = struct.pack("<Q", 0x7FF0000000000002)

# Labels, and samples as seconds and a value. None is a staleness marker.
Series = tuple[Mapping[str, str], Sequence[tuple[float, float | None]]]


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _encode(series: Series) -> bytes:
    labels, samples = series
    parts = [
        _field(1, _field(1, name.encode()) + _field(2, value.encode()))
        for name, value in sorted(labels.items())
    ]
    for seconds, value in samples:
        bits = STALENESS_MARKER if value is None else struct.pack("<d", value)
        parts.append(_field(2, b"\x09" + bits + b"\x10" + _varint(round(seconds * 1000))))
    return _field(1, b"".join(parts))


def backfill(server: Server, series: Iterable[Series]) -> None:
    """Prometheus needs --web.enable-remote-write-receiver, and nothing an hour newer than this."""
    message = b"".join(map(_encode, sorted(series, key=lambda each: each[1][0][0])))
    # Snappy's block format, as a single literal.
    body = _varint(len(message)) + b"\xfc" + struct.pack("<I", len(message) - 1) + message
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
    reply = server.request("POST", "/api/v1/write", body, headers)
    if reply.status != 204:
        raise AssertionError(f"the write was not taken: {reply!r}")
