"""How soon an activation reaches a stream of the external scaler, and what GetMetrics costs."""

import random
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from lab import Pod, eventually, writes
from lab.scaler import Scaler, Stream, grpc_flags

from ..load import progress
from ..stage import GROUPS, PLAIN_SIGNAL, PODS_PER_GROUP, Stage, groups_of, polls, share, total
from ..table import Table, ratio

WRITES = 200


def expect(stream: Stream, is_active: bool) -> float:
    """The time at which the stream speaks."""
    if next(stream) != is_active:
        raise AssertionError(f"a stream should have said {is_active}")
    return time.time()


def idle_streams(scaler: Scaler, groups: Sequence[int], timeout: float) -> list[Stream]:
    """Each becomes active when its group grows at all."""
    streams = [
        scaler.stream(
            timeout, query=f'plain{{group="g{group}"}}', activationThreshold=str(total(group))
        )
        for group in groups
    ]
    for stream in streams:
        expect(stream, False)
    return streams


def scrape_lags(stage: Stage, scaler: Scaler) -> list[float]:
    """From the end of a scrape, which is a little before Prometheus makes its samples readable."""
    streams = idle_streams(scaler, range(GROUPS), 2 * stage.patience)

    def activate(index: int, pod: Pod) -> float:
        group = groups_of(index)[index % PODS_PER_GROUP]
        series = f'queue{{group="g{group}"}}'
        pod.await_scrapes()  # so that none is under way as the value changes
        changed = time.time()
        pod.set(series, share(group) + 1)
        heard = expect(streams[group], True)
        pod.set(series, share(group))
        expect(streams[group], False)
        return heard - next(each.ended for each in pod.scrapes if each.began > changed)

    with ThreadPoolExecutor(len(stage.pods)) as pool:
        lags = list(pool.map(activate, range(len(stage.pods)), stage.pods))
    for stream in streams:
        stream.cancel()
    return lags


def write_lags(stage: Stage) -> list[float]:
    """From just before the request is sent."""
    freshet = stage.lab.freshet(
        config={"remote_write": True},
        signals=[{**PLAIN_SIGNAL, "max_age": "10m"}],
        flags=grpc_flags(),
    )

    def write(groups: Sequence[int], extra: float, ages: Sequence[int] = (0,)) -> None:
        now = time.time()
        series = [
            writes.labels("queue", group=f"g{group}")
            + writes.samples({now - age: total(group) + extra for age in ages})
            for group in groups
        ]
        if (reply := writes.send(freshet, series)).status != 204:
            raise AssertionError(reply)

    def is_answering() -> bool:
        write(range(GROUPS), 0, (2, 1, 0))
        time.sleep(1)
        return scaler.outcome('plain{group="g0"}') == total(0)

    lags = []
    with closing(freshet), closing(Scaler(freshet)) as scaler:
        eventually(is_answering, timeout=stage.patience)
        streams = idle_streams(scaler, range(GROUPS), 2 * stage.patience)
        for group in random.Random(0).sample(range(GROUPS), WRITES):
            time.sleep(0.05)
            began = time.time()
            write([group], 1)
            lags.append(expect(streams[group], True) - began)
    return lags


def call_metrics(scaler: Scaler, seconds: float) -> int:
    """Calls for each group in turn, checks each answer, and returns their number."""
    deadline = time.monotonic() + seconds
    count = 0
    while time.monotonic() < deadline:
        group = count % GROUPS
        if (outcome := scaler.outcome(f'plain{{group="g{group}"}}')) != total(group):
            raise AssertionError(f"group {group} should be {total(group):g}: {outcome}")
        count += 1
    return count


def run(stage: Stage) -> Iterator[Table]:
    if not stage.has_freshet:
        return
    direct = stage.direct_cost.cpu_us
    freshet = stage.lab.freshet(stage.prometheus, signals=[PLAIN_SIGNAL], flags=grpc_flags())
    with closing(freshet), closing(Scaler(freshet)) as scaler:
        stage.await_right_answers(freshet, polls("plain{}"))
        progress("measuring GetMetrics")
        before = freshet.cpu_seconds()
        count = call_metrics(scaler, stage.seconds)
        cpu_us = (freshet.cpu_seconds() - before) / count * 1e6
        progress("measuring activations")
        scraped = scrape_lags(stage, scaler)

    cost = Table("The external scaler", "Call", "CPU per answer, µs", "÷ Prometheus")
    cost.add("Prometheus, `sum()` over HTTP", direct, "")
    cost.add("freshet, GetMetrics, one at a time, with its reads", cpu_us, ratio(cpu_us, direct))
    yield cost

    title = f"Until one of {GROUPS:,} streams, each of its own query, says active"
    table = Table(title, "From", "Median, ms", "Worst, ms")
    for name, lags in [("a scrape's end", scraped), ("a remote write", write_lags(stage))]:
        table.add(name, statistics.median(lags) * 1e3, max(lags) * 1e3)
    yield table
