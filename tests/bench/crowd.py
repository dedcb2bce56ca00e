"""A Prometheus with more series than the simulated fleet could serve, written and not scraped."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from lab import Prometheus, writes

from .load import progress
from .stage import Stage

HISTORY = 600
SERIES_PER_WRITE = 5000
VALUE = 2


class Crowd:
    """`queue` in groups of ten and its targets' `up`, with ten minutes of history, kept going."""

    def __init__(self, prometheus: Prometheus, interval: int, count: int, targets: int) -> None:
        self.prometheus = prometheus
        self.count = count
        self._interval = interval
        self._ups = [writes.labels("up", job="pods", instance=f"pod-{n}") for n in range(targets)]
        self._queues = [
            writes.labels("queue", job="pods", instance=f"pod-{n % targets}", group=f"g{n // 10}")
            for n in range(count)
        ]
        self._stopping = threading.Event()
        self._newest = time.time()
        self._write([self._newest - ago for ago in range(HISTORY - interval, -1, -interval)], VALUE)
        self._thread = threading.Thread(target=self._keep_going)
        self._thread.start()

    def end_all(self) -> None:
        """Ends every `queue` series with a staleness marker."""
        self.close()
        self._write([time.time()], None)

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _keep_going(self) -> None:
        while not self._stopping.wait(self._newest + self._interval - time.time()):
            self._newest += self._interval
            self._write([self._newest], VALUE)

    def _write(self, times: list[float], value: float | None) -> None:
        for series, each in [(self._queues, value), (self._ups, 1)]:
            samples = writes.samples(dict.fromkeys(times, each))
            for start in range(0, len(series), SERIES_PER_WRITE):
                part = series[start:start + SERIES_PER_WRITE]
                reply = writes.send(self.prometheus, (labels + samples for labels in part))
                assert reply.status == 204, reply


@contextmanager
def crowd(stage: Stage, count: int, targets: int) -> Iterator[Crowd]:
    progress(f"writing {count:,} series of {targets:,} targets to Prometheus")
    with closing(stage.lab.prometheus(flags=["--web.enable-remote-write-receiver"])) as prometheus:
        with closing(Crowd(prometheus, stage.interval, count, targets)) as made:
            yield made
