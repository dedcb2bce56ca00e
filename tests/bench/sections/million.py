"""Large fleets: the time to start, memory, and the longest that a poll waits for the loop."""

import multiprocessing
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from signal import SIGHUP

from lab import Client, Freshet, Server, eventually, reads

from ..crowd import HISTORY, VALUE, Crowd, crowd
from ..load import progress
from ..stage import PLAIN_SIGNAL, Stage
from ..table import Table, ratio

STARTS = 3
PATIENCE = 180
TARGETS = 1000


def start(stage: Stage, many: Crowd) -> Freshet:
    # Where this Prometheus is slow to be written to, the samples are older than usual.
    signal = {**PLAIN_SIGNAL, "max_age": "2m", "ttl": "30s"}
    freshet = stage.lab.freshet(many.prometheus, signals=[signal], ready_path=None)
    while freshet.get("/-/ready").status != 200:
        time.sleep(0.005)
    return freshet


def start_table(stage: Stage) -> Table:
    sending, starting = [], []
    with crowd(stage, 100_000, TARGETS) as many:
        for _ in range(STARTS):
            now = time.time()
            reads.ask(many.prometheus, "queue", now - HISTORY, now, reads.STREAMED)
            sending.append(time.time() - now)
            began = time.time()
            with closing(start(stage, many)) as freshet:
                starting.append(time.time() - began)
                assert freshet.poll('plain{group="g7"}').value == 10 * VALUE
    table = Table(f"100,000 series: the best of {STARTS} starts", "", "Seconds", "÷ sending")
    table.add("Prometheus sends their history", min(sending), "")
    table.add("freshet, from start to ready", min(starting), ratio(min(starting), min(sending)))
    return table


def probe(port: int, pipe: Connection) -> None:
    # Ahead of Prometheus, which shares this core. Without the right, waits read longer.
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    longest = 0.0
    with Client(port) as client:
        while not pipe.poll(0.001):
            began = time.perf_counter()
            client.request("GET", "/-/healthy")
            longest = max(longest, time.perf_counter() - began)
    pipe.send(longest)


def longest_wait_ms(server: Server, activity: Callable[[], object]) -> float:
    """Of a request each millisecond, from a process of its own. Its own delays are included."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=probe, args=(server.port, theirs))
    process.start()
    time.sleep(1)
    try:
        activity()
    finally:
        ours.send(None)
    longest: float = ours.recv()
    process.join()
    return longest * 1e3


def least_resident_bytes(freshet: Freshet, seconds: float) -> int:
    """Between two reads, which take memory of their own while they last."""
    sizes = []
    for _ in range(round(10 * seconds)):
        sizes.append(freshet.resident_bytes())
        time.sleep(0.1)
    return min(sizes)


def million_table(stage: Stage) -> Table:
    table = Table("1,000,000 series in 100,000 groups on 1,000 targets", "", "Measured")
    with crowd(stage, 1_000_000, TARGETS) as many:
        # Otherwise a wait would be for the core, and not for the loop.
        many.prometheus.pin(os.sched_getaffinity(0))
        progress("starting freshet on them")
        with closing(start(stage, many)) as freshet:
            span = 3 * stage.interval
            sizes: list[int] = []

            def is_empty() -> bool:
                time.sleep(10)
                count = re.search(rb"\nfreshet_series (\d+)", freshet.get("/metrics").body)
                return count is not None and int(count[1]) <= TARGETS

            def scrape() -> None:
                assert freshet.get("/metrics").body.count(b"\nplain{") == many.count // 10

            def ask_all() -> None:
                time.sleep(2 * stage.interval)  # until new samples have outdated every answer
                assert freshet.poll("sum(plain)").value == many.count * VALUE

            def reload() -> None:
                freshet.send_signal(SIGHUP)
                eventually(lambda: "configuration is answering" in freshet.log, timeout=PATIENCE)
                time.sleep(stage.interval)  # while the old one is freed

            def await_expiry() -> None:
                many.end_all()
                eventually(is_empty, timeout=PATIENCE)

            for name, activity in [
                ("reading", lambda: sizes.append(least_resident_bytes(freshet, span))),
                ("a scrape of /metrics", scrape),
                ("a sum of all groups", ask_all),
                ("a reload", reload),
                ("the expiry of them all", await_expiry),
            ]:
                progress(f"probing during {name}")
                table.add(f"Longest wait during {name}, ms", longest_wait_ms(freshet, activity))
            table.add("Resident bytes a series, with ten minutes of history", sizes[0] / many.count)
    return table


def run(stage: Stage) -> Iterator[Table]:
    if stage.has_freshet:
        yield start_table(stage)
        yield million_table(stage)
