"""What a poll that Prometheus answers costs the proxy, and what it costs Prometheus."""

from collections.abc import Iterator
from dataclasses import replace

from ..stage import DIRECT_POLLS, Stage
from ..table import Table, ratio


def run(stage: Stage) -> Iterator[Table]:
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
    yield table
