"""How fast samples get in from each source, and what each costs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import snappy  # type: ignore[import]

from lab import Server, writes

from ..load import progress
from ..stage import PLAIN_SIGNAL, PODS, Stage, groups_of, polls, share
from ..table import Table, ratio

SPAN = 480  # seconds of samples, which stay within the default history while they are read
SCRAPES_PER_SECOND_OF_LOAD = 20
SERIES_PER_WRITE = 500  # as Prometheus sends them
SIGNAL = {**PLAIN_SIGNAL, "max_age": "10m", "ttl": "10m"}
ANSWERS = polls("plain{}")
RECEIVED = "freshet_samples_received_total"


@dataclass
class Work:
    samples: float = 0
    seconds: float = 0
    cpu: float = 0
    upstream_cpu: float = 0

    def row(self) -> tuple[float, float]:
        return self.samples / self.seconds, self.cpu / self.samples * 1e9


@dataclass
class Scrapes:
    """The fleet's gauges until now, as the bodies of remote writes."""

    first: list[bytes]  # these create the series
    rest: list[bytes]
    sample_count: int  # of the rest


def make_scrapes(count: int) -> Scrapes:
    series: list[tuple[bytes, float]] = []
    for index in range(PODS):
        target = {"job": "pods", "instance": f"pod-{index}"}
        series.append((writes.labels("up", **target), 1))
        for group in groups_of(index):
            series.append((writes.labels("queue", group=f"g{group}", **target), share(group)))
    values = {value for _, value in series}
    now = time.time()

    def scrape(left: int) -> list[bytes]:
        # The gauges move, and end on their usual values. So does `up`, which only must not be 0.
        at = now - SPAN * left / count
        sample = {value: writes.samples({at: value + left % 7}) for value in values}
        encoded = [name + sample[value] for name, value in series]
        return [
            snappy.compress(writes.message(encoded[start:start + SERIES_PER_WRITE]))
            for start in range(0, len(encoded), SERIES_PER_WRITE)
        ]

    rest = [body for left in reversed(range(count)) for body in scrape(left)]
    return Scrapes(scrape(count), rest, count * len(series))


def send(server: Server, bodies: Sequence[bytes]) -> None:
    with server.connect() as client:
        for body in bodies:
            reply = client.request("POST", "/api/v1/write", body, writes.HEADERS)
            assert reply.status == 204, reply


def push(name: str, server: Server, scrapes: Scrapes) -> Work:
    progress(f"writing to {name}")
    send(server, scrapes.first)
    time.sleep(2)  # VictoriaMetrics does a part of its work after it has answered
    began, cpu = time.monotonic(), server.cpu_seconds()
    send(server, scrapes.rest)
    seconds = time.monotonic() - began
    time.sleep(2)
    return Work(scrapes.sample_count, seconds, server.cpu_seconds() - cpu)


def pull(stage: Stage, upstream: Server, protocol: str, scrapes: Scrapes) -> Work:
    """From freshet's start until it is ready, over and over."""
    config = {"upstream": {"urls": [upstream.url], "protocol": protocol}}
    work = Work()
    while work.seconds < stage.seconds:
        began, upstream_cpu = time.monotonic(), upstream.cpu_seconds()
        with closing(stage.lab.freshet(config=config, signals=[SIGNAL])) as freshet:
            work.seconds += time.monotonic() - began
            work.cpu += freshet.cpu_seconds()
            work.upstream_cpu += upstream.cpu_seconds() - upstream_cpu
            samples = freshet.metrics().value(RECEIVED, source="read") or 0
            assert samples >= scrapes.sample_count, f"only {samples} samples:\n{freshet.log}"
            work.samples += samples
            if work.seconds >= stage.seconds:
                stage.await_right_answers(freshet, ANSWERS)
    return work


def run(stage: Stage) -> Iterator[Table]:
    count = SCRAPES_PER_SECOND_OF_LOAD * min(stage.seconds, 10)
    scrapes = make_scrapes(count)
    columns = ("Samples/s", "CPU a sample, ns")
    written = Table(
        f"Remote write in: {count} scrapes, {SERIES_PER_WRITE} samples a request, one connection",
        "Receiver", *columns, "CPU ÷ VictoriaMetrics's",
    )
    read = Table(
        f"Reading those {count} scrapes, from start to ready",
        "Source", *columns, "The upstream's CPU a sample, ns",
    )

    def add_pull(name: str, upstream: Server, protocol: str) -> None:
        if stage.has_freshet:
            progress(f"reading {name}")
            work = pull(stage, upstream, protocol, scrapes)
            read.add(name, *work.row(), work.upstream_cpu / work.samples * 1e9)

    # One upstream at a time, so that none tidies up while another is measured.
    with closing(stage.lab.prometheus(flags=["--web.enable-remote-write-receiver"])) as prometheus:
        written.add("Prometheus", *push("Prometheus", prometheus, scrapes).row(), "")
        add_pull("Prometheus, remote read", prometheus, "remote_read")
        add_pull("Prometheus, query API", prometheus, "query")
    scrapes = make_scrapes(count)
    with closing(stage.lab.victoria_metrics()) as victoria:
        peer = push("VictoriaMetrics", victoria, scrapes)
        written.add("VictoriaMetrics", *peer.row(), "")
        assert victoria.get("/internal/force_flush").status == 200
        add_pull("VictoriaMetrics, query API", victoria, "query")
    if stage.has_freshet:
        with closing(stage.lab.freshet(config={"remote_write": True}, signals=[SIGNAL])) as freshet:
            work = push("freshet", freshet, scrapes)
            written.add("freshet", *work.row(), ratio(work.cpu, peer.cpu))
            assert freshet.metrics().value("freshet_series") == scrapes.sample_count // count
    yield written
    if stage.has_freshet:
        yield read
