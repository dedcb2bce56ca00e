"""Writes the past into a server by remote write, so that nobody has to wait for it."""

from collections.abc import Iterable, Mapping, Sequence

from . import writes
from .server import Server

# Labels, and samples as seconds and a value. None is a staleness marker.
Series = tuple[Mapping[str, str], Sequence[tuple[float, float | None]]]


def backfill(server: Server, series: Iterable[Series]) -> None:
    """Prometheus needs --web.enable-remote-write-receiver, and nothing an hour newer than this."""
    reply = writes.send(
        server,
        (
            writes.labels(labels["__name__"], **labels) + writes.samples(dict(samples))
            for labels, samples in sorted(series, key=lambda each: each[1][0][0])
        ),
    )
    if reply.status != 204:
        raise AssertionError(f"the write was not taken: {reply!r}")
