"""What keeping up with Prometheus costs it, and how soon a scrape shows in an answer."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lab import Pod, Server

from ..load import Poll, pace, progress
from ..stage import (
    DIRECT_POLLS, PLAIN_SIGNAL, PODS_PER_GROUP, Stage, groups_of, polls, share, total
)
from ..table import Table, ratio

POLLS_PER_SECOND = 100  # what 1,000 triggers send
NEW_PODS = 30
SMALL_SIGNAL = {**PLAIN_SIGNAL, "name": "small", "input": "small_queue"}


@dataclass
class Change:
    """A pod's gauge takes a value. Without `before`, the series is new."""

    pod: Pod
    metric: str
    group: str
    value: float
    total: float  # of the group, afterwards
    before: float | None = None

    @property
    def series(self) -> str:
        return f'{self.metric}{{group="{self.group}"}}'

    def undo(self) -> None:
        if self.before is None:
            self.pod.drop(self.series)
        else:
            self.pod.set(self.series, self.before)


def experiments(stage: Stage, tag: str) -> Iterator[tuple[str, list[Change]]]:
    """Each pod changes a group of its own. `tag` keeps new series and targets new."""
    pods = stage.pods
    groups = [groups_of(index)[index % PODS_PER_GROUP] for index in range(len(pods))]
    yield "a new value", [
        Change(pod, "queue", f"g{group}", share(group) + 1, total(group) + 1, share(group))
        for pod, group in zip(pods, groups)
    ]
    for size, metric, some in [("10,000", "queue", pods), ("up to 100", "small_queue", pods[:50])]:
        yield f"a new series among {size}", [
            Change(pod, metric, f"{tag}-{pod.name}", 1, 1) for pod in some
        ]
        new = stage.fleet.add_all({f"{tag}-{metric}-{index}": {} for index in range(NEW_PODS)})
        yield f"a new target among {size}", [Change(pod, metric, pod.name, 1, 1) for pod in new]
        stage.fleet.remove(*new)


def lags(
    stage: Stage, server: Server, changes: Sequence[Change], query: Callable[[Change], str]
) -> list[float]:
    """For each change, the seconds from the end of the scrape that carries it to the answer."""
    for change in changes:
        change.pod.set(change.series, change.value)
    changed = time.time()
    waiting, results = list(changes), []
    with server.connect() as client:
        while waiting:
            if time.time() > changed + stage.patience:
                raise AssertionError(f"{query(waiting[0])} never showed its change")
            for change in list(waiting):
                scrape = next((each for each in change.pod.scrapes if each.began > changed), None)
                if scrape and not Poll(query(change), change.total).fault(client):
                    results.append(time.time() - scrape.ended)
                    waiting.remove(change)
            time.sleep(0.02)
    for change in changes:
        change.undo()
    return results


def add_lags(
    table: Table, stage: Stage, name: str, server: Server, query: Callable[[Change], str]
) -> None:
    for experiment, changes in experiments(stage, name):
        progress(f"measuring the lag of {name} for {experiment}")
        results = lags(stage, server, changes, query)
        table.add(f"{name}, {experiment}", statistics.median(results), max(results))
    stage.await_right_answers(stage.prometheus, DIRECT_POLLS)


def signal_query(change: Change) -> str:
    return f'{"plain" if change.metric == "queue" else "small"}{{group="{change.group}"}}'


def upstream_cpu(stage: Stage, name: str, activity: Callable[[int], object]) -> float:
    """Prometheus's milliseconds of CPU a second, over whole scrape intervals."""
    progress(f"measuring Prometheus {name}")
    began, cpu = time.monotonic(), stage.prometheus.cpu_seconds()
    activity(stage.interval * max(2, 6 * stage.seconds // stage.interval))
    return (stage.prometheus.cpu_seconds() - cpu) / (time.monotonic() - began) * 1e3


def load_table(stage: Stage) -> Table:
    prometheus = stage.prometheus
    idle = upstream_cpu(stage, "idle", time.sleep)
    polled = upstream_cpu(
        stage, "polled", lambda seconds: pace(prometheus, DIRECT_POLLS, POLLS_PER_SECOND, seconds)
    )
    table = Table("Load on Prometheus", "While", "CPU, ms/s", "Net of idle", "÷ direct polls")
    table.add("only scraping", idle, "", "")
    table.add(f"{POLLS_PER_SECOND} direct polls a second", polled, polled - idle, "")
    if stage.has_freshet:
        with stage.freshet(PLAIN_SIGNAL) as freshet:
            load = polls("plain{}")
            stage.await_right_answers(freshet, load)
            synced = upstream_cpu(
                stage, "read by freshet", lambda span: pace(freshet, load, POLLS_PER_SECOND, span)
            )
        share_of_direct = ratio(synced - idle, polled - idle)
        table.add("freshet answers those polls", synced, synced - idle, share_of_direct)
    return table


def lag_table(stage: Stage) -> Table:
    table = Table("From a scrape's end to the answer", "Server and change", "Median, s", "Worst, s")
    add_lags(table, stage, "Prometheus", stage.prometheus, lambda change: f"sum({change.series})")
    if stage.has_freshet:
        with stage.freshet(PLAIN_SIGNAL, SMALL_SIGNAL) as freshet:
            stage.await_right_answers(freshet, polls("plain{}"))
            add_lags(table, stage, "freshet", freshet, signal_query)
    return table


def run(stage: Stage) -> Iterator[Table]:
    yield load_table(stage)
    yield lag_table(stage)
