"""What the sections share: the fleet, the Prometheus that scrapes it, and the way to measure."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property

from lab import Fleet, Freshet, Lab, Nginx, Pod, Prometheus, Server
from lab.server import Config

from .load import CONNECTIONS, Cost, Poll, await_right_answers, progress, saturate

PODS = 100
GROUPS = 1000
PODS_PER_GROUP = 10
GROUPS_PER_POD = GROUPS * PODS_PER_GROUP // PODS


def groups_of(pod_index: int) -> range:
    first = pod_index // PODS_PER_GROUP * GROUPS_PER_POD
    return range(first, first + GROUPS_PER_POD)


def share(group: int) -> float:
    """Each of the group's pods has this `queue`, and its `requests_total` grows at this rate."""
    return group + 1


def total(group: int) -> float:
    return share(group) * PODS_PER_GROUP


def polls(
    query: str, value: Callable[[int], float] = total, tolerance: float = 1e-9, prefix: str = ""
) -> list[Poll]:
    """One for each group, whose matcher takes the place of each `{}` in the query."""
    return [
        Poll(query.replace("{}", f'{{group="g{group}"}}'), value(group), tolerance, prefix)
        for group in range(GROUPS)
    ]


DIRECT_POLLS = polls("sum(queue{})")
PLAIN_SIGNAL: Config = {"name": "plain", "input": "queue", "aggregation": "sum", "by": ["group"]}


class Stage:
    """The fleet and Prometheus start when a section first needs them, and then stay."""

    def __init__(self, lab: Lab, seconds: int, interval: int, has_freshet: bool) -> None:
        self.lab = lab
        self.seconds = seconds
        self.interval = interval
        self.has_freshet = has_freshet
        # Enough for a range or window of four scrapes to fill.
        self.patience = 60 + 6 * interval

    def describe(self) -> str:
        return (
            f"A gauge and a counter, each of {GROUPS * PODS_PER_GROUP:,} series in {GROUPS:,} "
            f"groups, on {PODS} targets scraped every {self.interval} s. KEDA's request over "
            f"{CONNECTIONS} connections for {self.seconds} s."
        )

    @cached_property
    def fleet(self) -> Fleet:
        fleet = self.lab.fleet()
        for index, pod in enumerate(fleet.add_all({f"pod-{index}": {} for index in range(PODS)})):
            for group in groups_of(index):
                pod.set(f'queue{{group="g{group}"}}', share(group))
                pod.count(f'requests_total{{group="g{group}"}}', share(group))
        return fleet

    @property
    def pods(self) -> list[Pod]:
        return list(self.fleet)

    @cached_property
    def prometheus(self) -> Prometheus:
        progress("waiting for Prometheus to scrape the fleet")
        server = self.lab.prometheus(self.fleet, interval=self.interval)
        self.await_right_answers(server, DIRECT_POLLS)
        return server

    @cached_property
    def direct_cost(self) -> Cost:
        """Of asking Prometheus itself."""
        return self.measure("Prometheus", self.prometheus, DIRECT_POLLS)

    @contextmanager
    def freshet(self, *signals: Config) -> Iterator[Freshet]:
        with closing(self.lab.freshet(self.prometheus, signals=signals)) as server:
            yield server

    @contextmanager
    def nginx(self, directives: str = "", http: str = "") -> Iterator[Nginx]:
        """A proxy for Prometheus that keeps its connections open, on both sides."""
        http += f"""
            keepalive_requests 100000000;
            upstream prometheus {{ server {self.prometheus.address}; keepalive 64; }}"""
        location = f"""
            location / {{
                proxy_pass http://prometheus;
                proxy_http_version 1.1;
                proxy_set_header Connection "";
                {directives}
            }}"""
        with closing(self.lab.nginx(location, http=http)) as server:
            yield server

    def await_right_answers(self, server: Server, polls: Sequence[Poll]) -> None:
        await_right_answers(server, polls, self.patience)

    def measure(self, name: str, server: Server, polls: Sequence[Poll]) -> Cost:
        progress(f"measuring {name}")
        self.await_right_answers(server, polls)
        return saturate(server, self.prometheus, polls, self.seconds)
