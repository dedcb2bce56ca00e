"""The same 10,000 series in other shapes, and over other ways in and out."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace

from lab import Prometheus, Server
from lab.certificates import Authority
from lab.server import Config

from ..crowd import VALUE, crowd
from ..load import Poll, progress
from ..stage import GROUPS, PLAIN_SIGNAL, Stage, polls
from ..table import Table, ratio
from .signals import measure_nginx_cache


def run(stage: Stage) -> Iterator[Table]:
    if not stage.has_freshet:
        return
    table = Table(
        "Other shapes",
        *("Shape", "CPU per answer, µs", "÷ nginx's", "p99, ms"),
        *("Reading: freshet's CPU, ms/s", "Prometheus's, net of idle"),
    )
    cache = measure_nginx_cache(stage)

    def cpu_rates(*servers: Server) -> list[float]:
        before = [server.cpu_seconds() for server in servers]
        time.sleep(2 * stage.interval)
        return [
            (server.cpu_seconds() - cpu) / (2 * stage.interval) * 1e3
            for server, cpu in zip(servers, before)
        ]

    def add(
        shape: str, upstream: Prometheus, idle: float, config: Config, load: Sequence[Poll]
    ) -> None:
        with closing(stage.lab.freshet(upstream, config=config)) as freshet:
            cost = stage.measure(f"freshet, {shape}", freshet, load)
            own, theirs = cpu_rates(freshet, upstream)
        versus = ratio(cost.cpu_us, cache.cpu_us)
        table.add(shape, cost.cpu_us, versus, cost.p99_ms, own, theirs - idle)

    plain: Config = {"signals": [PLAIN_SIGNAL]}
    load = polls("plain{}")
    progress("measuring Prometheus idle")
    [idle] = cpu_rates(stage.prometheus)
    separate = [
        {"name": f"s{group}", "input": f'queue{{group="g{group}"}}', "aggregation": "sum"}
        for group in range(GROUPS)
    ]
    by_name = [replace(poll, query=f"s{group}") for group, poll in enumerate(load)]
    whole = [Poll("plain", sum(poll.value for poll in load))]
    shapes: list[tuple[str, Config, list[Poll]]] = [
        ("1,000 separate signals", {"signals": separate}, by_name),
        ("one group", {"signals": [{**PLAIN_SIGNAL, "by": []}]}, whole),
        ("read by the query API", {**plain, "upstream": {"protocol": "query"}}, load),
    ]
    for shape, config, asked in shapes:
        add(shape, stage.prometheus, idle, config, asked)
    with crowd(stage, 10 * GROUPS, 10 * GROUPS) as many:
        [idle] = cpu_rates(many.prometheus)
        tens = polls("plain{}", lambda _: 10 * VALUE)
        add("a target for each series", many.prometheus, idle, plain, tens)

    authority = Authority(stage.lab.folder, "bench")
    secured: Config = {**plain, "server": {"tls_config": asdict(authority.issue("freshet"))}}
    freshet = stage.lab.freshet(stage.prometheus, config=secured, tls=authority.trust())
    with closing(freshet):
        cost = stage.measure("freshet over TLS", freshet, load)
    versus = ratio(cost.cpu_us, cache.cpu_us)
    table.add("over TLS, beside nginx without", cost.cpu_us, versus, cost.p99_ms, "", "")
    yield table
