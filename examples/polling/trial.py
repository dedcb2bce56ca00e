"""One copy of the workload with its own poller, wired to a real Prometheus and freshet."""

from dataclasses import dataclass

from lab import Fleet, Freshet

from .model import Autoscaler, Load, Workload

SIGNAL = {"name": "load", "input": "requests", "aggregation": "sum", "by": ["trial"]}


@dataclass(frozen=True)
class Moment:
    time: float
    replicas: int  # ready or starting
    waiting: float
    age: float  # of the data behind the decision in force


class Trial:
    def __init__(self, period: int, load: Load, fleet: Fleet, scale: float) -> None:
        self.period = period
        self.load = load
        self.query = f'load{{trial="{period}"}}'
        self.moments: list[Moment] = []
        self.polls = 0
        self.refusals = 0
        self._scale = scale
        self._pods = list(fleet)
        self._exposed = 0
        self._workload = Workload()
        self._autoscaler = Autoscaler()
        self._origin = 0.0
        # The burst begins midway between two polls, so that no poller is lucky.
        self._next_poll = (load.burst[0] + period / 2) % period - period
        self._expose(0)

    def step(self, now: float, freshet: Freshet) -> None:
        before = self.moments[-1].time if self.moments else 0
        workload = self._workload
        workload.advance(now, now - before, self.load.rate(now))
        if now >= self._next_poll:
            self._next_poll += ((now - self._next_poll) // self.period + 1) * self.period
            self._poll(now, freshet)
        self._expose(now)
        replicas = len(workload.ready_times)
        self.moments.append(Moment(now, replicas, workload.waiting(now), now - self._origin))

    def _poll(self, now: float, freshet: Freshet) -> None:
        reading = freshet.poll(self.query)
        self.polls += 1
        if reading.value is None or reading.age is None:
            self.refusals += 1  # the HPA keeps its replicas
            return
        self._origin = now - reading.age * self._scale
        current = len(self._workload.ready_times)
        self._workload.scale(now, self._autoscaler.decide(now, reading.value, current))

    def _expose(self, now: float) -> None:
        """A pod is a series on a standing target, because discovery cannot be sped up."""
        series = f'requests{{trial="{self.period}"}}'
        ready = self._workload.ready(now)
        for pod in self._pods[:ready]:
            pod.set(series, self._workload.requests / ready)
        for pod in self._pods[ready:self._exposed]:
            pod.drop(series)
        self._exposed = ready
