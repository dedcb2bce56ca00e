"""What a poll that Prometheus answers costs the proxy, and what it costs Prometheus."""

from collections.abc import Iterator
from dataclasses import replace

from lab import Server

from ..load import pace, progress
from ..stage import DIRECT_POLLS, Stage
from ..table import Table, ratio


def saturated_table(stage: Stage) -> Table:
    direct = stage.direct_cost
    with stage.nginx() as nginx:
        plain = stage.measure("nginx as a plain proxy", nginx, DIRECT_POLLS)
    costs = {"nginx": plain}
    if stage.has_freshet:
        for name, prefix in [("freshet, /raw", "/raw"), ("freshet, guarded", "")]:
            with stage.freshet() as freshet:
                load = [replace(poll, prefix=prefix) for poll in DIRECT_POLLS]
                costs[name] = stage.measure(name, freshet, load)

    table = Table(
        "Passthrough",
        *("Proxy", "Answers/s", "p99, ms", "Its CPU per answer, µs", "÷ nginx's"),
        *("Prometheus's CPU per answer, µs", "÷ direct"),
    )
    table.add("none", direct.per_second, direct.p99_ms, "", "", direct.cpu_us, "")
    for name, cost in costs.items():
        table.add(
            *(name, cost.per_second, cost.p99_ms, cost.cpu_us, ratio(cost.cpu_us, plain.cpu_us)),
            *(cost.upstream_cpu_us, ratio(cost.upstream_cpu_us, direct.cpu_us)),
        )
    return table


def paced_cpu_us(stage: Stage, name: str, server: Server) -> tuple[float, float]:
    """The server's and Prometheus's, a poll. The first round only fills what they remember."""
    progress(f"polling {name} at KEDA's pace")
    per_second = len(DIRECT_POLLS) // stage.interval
    pace(server, DIRECT_POLLS, per_second, stage.interval)
    own, upstream = server.cpu_seconds(), stage.prometheus.cpu_seconds()
    pace(server, DIRECT_POLLS, per_second, stage.interval)
    scale = 1e6 / (per_second * stage.interval)
    return (server.cpu_seconds() - own) * scale, (stage.prometheus.cpu_seconds() - upstream) * scale


def paced_table(stage: Stage) -> Table:
    """Under saturation most polls find no sample due, and need no look. Here each needs one."""
    table = Table(
        "Passthrough, each query once a scrape interval",
        *("Proxy", "Its CPU per answer, µs", "÷ nginx's", "Prometheus's, µs", "÷ direct"),
    )
    _, direct = paced_cpu_us(stage, "Prometheus", stage.prometheus)
    table.add("none", "", "", direct, "")
    with stage.nginx() as nginx:
        costs = {"nginx": paced_cpu_us(stage, "nginx", nginx)}
    if stage.has_freshet:
        with stage.freshet() as freshet:
            costs["freshet, guarded"] = paced_cpu_us(stage, "freshet", freshet)
    for name, (own, upstream) in costs.items():
        table.add(name, own, ratio(own, costs["nginx"][0]), upstream, ratio(upstream, direct))
    return table


def run(stage: Stage) -> Iterator[Table]:
    yield saturated_table(stage)
    yield paced_table(stage)
