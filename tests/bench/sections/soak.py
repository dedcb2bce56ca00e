"""Whether memory stays level while millions of label sets come and go."""

import re
import time
from collections.abc import Iterator

from lab import Freshet, eventually, writes

from ..load import Poll, progress
from ..pushing import beat, push, receiver
from ..stage import Stage
from ..table import Table, ratio

LABEL_SETS = 5_000_000
ALIVE = 50_000
SERIES_PER_POD = 100
SERIES_PER_GROUP = 10
TTL_SECONDS = 1

SHARDS = [
    writes.field(1, writes.field(1, b"shard") + writes.field(2, b"%d" % index))
    for index in range(SERIES_PER_GROUP)
]


def label_sets(first: int) -> list[bytes]:
    """Pods, groups and series are all new, and their labels vary in length as real ones do."""
    result = []
    for pod in range(first, first + ALIVE, SERIES_PER_POD):
        target = {"job": "pods", "instance": f"pod-{pod:07}{'x' * (pod * 7919 % 61)}"}
        result.append(writes.labels("up", **target))
        for group in range(pod, pod + SERIES_PER_POD, SERIES_PER_GROUP):
            shared = writes.labels("load", group=f"g{group:07}", **target)
            result.extend(shared + shard for shard in SHARDS)
    return result


def replace(freshet: Freshet, previous: list[bytes], first: int) -> list[bytes]:
    """Returns when the previous ones are forgotten, so the peak does not depend on the pace."""
    current = label_sets(first)
    alive = writes.samples({time.time(): 1})
    push(freshet, (each + alive for each in current))
    with freshet.connect() as client:
        Poll(f'total{{group="g{first:07}"}}', SERIES_PER_GROUP).check(client)
    now = time.time()
    ended = writes.samples({now: None})
    push(freshet, (each + ended for each in previous))

    def has_forgotten() -> bool:
        beat(freshet)
        return series_count(freshet) < 1.5 * ALIVE

    time.sleep(max(now + TTL_SECONDS - time.time(), 0))
    eventually(has_forgotten)
    return current


def series_count(freshet: Freshet) -> int:
    match = re.search(rb"\nfreshet_series (\d+)", freshet.get("/metrics").body)
    assert match
    return int(match[1])


def run(stage: Stage) -> Iterator[Table]:
    if not stage.has_freshet:
        return
    table = Table(
        f"Churn: {ALIVE:,} label sets alive, all replaced again and again, `ttl` {TTL_SECONDS} s",
        *("Label sets so far", "Series in memory", "Resident, MB", "÷ after the first `ttl`"),
    )
    signal = {"name": "total", "input": "load", "aggregation": "sum", "by": ["group"]}
    level = 0
    with receiver(stage, {**signal, "max_age": "1m", "ttl": f"{TTL_SECONDS}s"}) as freshet:
        current: list[bytes] = []
        for count in range(ALIVE, LABEL_SETS + 1, ALIVE):
            current = replace(freshet, current, count - ALIVE)
            if count == 2 * ALIVE or count % 500_000 == 0:
                resident = freshet.resident_bytes()
                level = level or resident
                progress(f"{count:,} label sets, {resident / 1e6:.1f} MB")
                table.add(count, series_count(freshet), resident / 1e6, ratio(resident, level))
    yield table
