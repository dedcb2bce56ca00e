"""A freshet that is fed by remote write alone, for more series than a fleet here could expose."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice

from lab import Freshet, eventually, writes
from lab.server import Config

from .stage import Stage

# Prometheus's default for max_samples_per_send.
BATCH = 2000


def push(freshet: Freshet, series: Iterable[bytes]) -> None:
    remaining = iter(series)
    while batch := list(islice(remaining, BATCH)):
        reply = writes.send(freshet, batch)
        assert reply.status == 204, reply


def beat(freshet: Freshet) -> None:
    """Shows that the sender is still there, without which nothing is forgotten."""
    recent = writes.samples({int(time.time()) - back: 1 for back in range(5, -1, -1)})
    push(freshet, (writes.labels(name, job="pulse") + recent for name in ["up", "beat"]))


@contextmanager
def receiver(stage: Stage, *signals: Config, under: Sequence[str] = ()) -> Iterator[Freshet]:
    """It has heard a whole round of scrapes, and so answers from the next write on."""
    pulse = {"name": "pulse", "input": "beat", "aggregation": "sum", "ttl": "1s"}
    config = {"remote_write": True, "signals": [pulse, *signals]}
    with closing(stage.lab.freshet(config=config, under=under)) as freshet:

        def is_answering() -> bool:
            beat(freshet)
            return freshet.poll("pulse").value == 1

        eventually(is_answering)
        yield freshet
