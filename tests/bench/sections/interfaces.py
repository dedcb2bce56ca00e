"""What the other requests cost, on a small and a large signal, beside the same from Prometheus."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing

from lab import Server, reads

from ..crowd import crowd
from ..load import cpu_ms
from ..stage import PLAIN_SIGNAL, Stage
from ..table import Table, ratio

SPAN = 240
Request = Callable[[Server], object]


def get(path: str, parameters: dict[str, object] = {}) -> Request:
    def send(server: Server) -> None:
        now = time.time()
        span = {"start": now - SPAN, "end": now, "step": 15} if "range" in path else {}
        reply = server.get(path, {**parameters, **span})
        assert reply.status == 200, reply

    return send


def read(name: str) -> Request:
    return lambda server: reads.ask(server, name, time.time() - SPAN, time.time(), reads.STREAMED)


def requests() -> Iterator[tuple[str, Request, Request | None]]:
    """A name, the request to freshet, and its like for Prometheus."""
    one, raw_one, raw_all = 'plain{group="g7"}', 'sum(queue{group="g7"})', "sum by (group) (queue)"
    for name, path, ours, theirs in [
        ("all groups", "query", "plain", raw_all),
        ("a pattern", "query", 'plain{group=~"g7|g8"}', 'sum by (group) (queue{group=~"g7|g8"})'),
        ("`max_over_time`", "query", f"max_over_time({one}[1m])", f"max_over_time({raw_one}[1m:])"),
        ("a range of one group", "query_range", one, raw_one),
        ("a range of all groups", "query_range", "plain", raw_all),
    ]:
        path = f"/api/v1/{path}"
        yield name, get(path, {"query": ours}), get(path, {"query": theirs})
    yield "remote read of all groups", read("plain"), read("queue")
    series = "/api/v1/series"
    yield "series", get(series, {"match[]": "plain"}), get(series, {"match[]": "queue"})
    yield "`/metrics`", get("/metrics"), None
    yield "explain one group", get("/api/v1/explain", {"query": one}), None
    yield "the status page's data", get("/api/v1/overview"), None


def cost_of(server: Server, request: Request) -> float:
    return cpu_ms(server, lambda _: request(server))


def run(stage: Stage) -> Iterator[Table]:
    if not stage.has_freshet:
        return
    rows: dict[str, list[str | float]] = {}
    for count in (100, 100_000):
        with crowd(stage, count, 10) as many:
            with closing(stage.lab.freshet(many.prometheus, signals=[PLAIN_SIGNAL])) as freshet:
                for name, ours, theirs in requests():
                    cost = cost_of(freshet, ours)
                    peer = theirs and cost_of(many.prometheus, theirs)
                    rows.setdefault(name, []).extend([cost, ratio(cost, peer) if peer else ""])
    table = Table(
        "Other requests: CPU for one, on a new connection",
        *("Request", "10 groups, ms", "÷ Prometheus's", "10,000 groups, ms", "÷ Prometheus's"),
    )
    for name, cells in rows.items():
        table.add(name, *cells)
    yield table
