"""Whether memory stays level while millions of label sets come and go."""

import time
from collections.abc import Iterator

from lab import writes

from ..load import Poll, progress
from ..pushing import push, receiver
from ..stage import Stage
from ..table import Table, ratio

LABEL_SETS = 5_000_000
ALIVE = 50_000
SERIES_PER_POD = 100
SERIES_PER_GROUP = 10
ROUND_SECONDS = 2
TTL_SECONDS = 20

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


def run(stage: Stage) -> Iterator[Table]:
    if not stage.has_freshet:
        return
    table = Table(
        f"Churn: {ALIVE:,} label sets replaced every {ROUND_SECONDS} s, `ttl` {TTL_SECONDS} s",
        *("Label sets so far", "Seconds", "Series in memory", "Resident, MB", "÷ after first ttl"),
    )
    signal = {"name": "total", "input": "load", "aggregation": "sum", "by": ["group"]}
    # The first label sets end in the second round, and are forgotten a ttl after that.
    level_at = ALIVE * (TTL_SECONDS // ROUND_SECONDS + 3)
    level = 0
    with receiver(stage, {**signal, "ttl": f"{TTL_SECONDS}s"}) as freshet:
        began = time.time()
        previous: list[bytes] = []
        for count in range(ALIVE, LABEL_SETS + 1, ALIVE):
            due = time.time() + ROUND_SECONDS
            current = label_sets(count - ALIVE)
            now = time.time()
            alive, ended = writes.samples({now: 1}), writes.samples({now: None})
            push(freshet, (each + alive for each in current))
            push(freshet, (each + ended for each in previous))
            previous = current
            with freshet.connect() as client:
                Poll(f'total{{group="g{count - ALIVE:07}"}}', SERIES_PER_GROUP).check(client)
            if count == level_at or count % 1_000_000 == 0:
                progress(f"{count:,} label sets")
                resident = freshet.resident_bytes()
                level = level or resident
                series = freshet.metrics().value("freshet_series") or 0
                table.add(count, now - began, series, resident / 1e6, ratio(resident, level))
            time.sleep(max(due - time.time(), 0))
    yield table
