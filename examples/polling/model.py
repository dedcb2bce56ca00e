"""A model server under a step load, and the HPA that scales it. Times are modelled seconds."""

import math
from dataclasses import dataclass, field

SCRAPE_INTERVAL = 15
POLL_PERIODS = (3, 15, 60)

IDLE_RATE = 1  # requests a second
BURST_RATE = 10
REQUEST_TIME = 20
POD_CONCURRENCY = 50
START_UP = 30

TARGET = 40  # requests for each pod, running or waiting
TOLERANCE = 0.1
STABILIZATION_WINDOW = 90
MAX_REPLICAS = 24


@dataclass(frozen=True)
class Load:
    duration: float

    @property
    def burst(self) -> tuple[float, float]:
        return 0.1 * self.duration, 0.6 * self.duration

    def rate(self, now: float) -> float:
        start, end = self.burst
        return BURST_RATE if start <= now < end else IDLE_RATE


@dataclass
class Workload:
    """Requests are a fluid, which a balancer spreads evenly over the ready pods."""

    requests: float = IDLE_RATE * REQUEST_TIME
    ready_times: list[float] = field(default_factory=lambda: [0.0])  # of each pod, oldest first

    def ready(self, now: float) -> int:
        return sum(time <= now for time in self.ready_times)

    def waiting(self, now: float) -> float:
        return max(self.requests - POD_CONCURRENCY * self.ready(now), 0)

    def advance(self, now: float, elapsed: float, rate: float) -> None:
        running = self.requests - self.waiting(now)
        self.requests += rate * elapsed - running * min(elapsed / REQUEST_TIME, 1)

    def scale(self, now: float, replicas: int) -> None:
        self.ready_times = (self.ready_times + [now + START_UP] * replicas)[:replicas]


class Autoscaler:
    """The HPA's formula for an AverageValue target, with its tolerance and scale-down window."""

    def __init__(self) -> None:
        self._wishes: list[tuple[float, int]] = []

    def decide(self, now: float, metric: float, current: int) -> int:
        is_near = abs(metric / (TARGET * current) - 1) <= TOLERANCE
        wish = current if is_near else min(max(math.ceil(metric / TARGET), 1), MAX_REPLICAS)
        self._wishes = [each for each in self._wishes if each[0] > now - STABILIZATION_WINDOW]
        self._wishes.append((now, wish))
        return max(wish, min(current, max(replicas for _, replicas in self._wishes)))
