"""What an answer costs: each kind of signal, while freshet keeps reading, beside its peers."""

import math
from collections.abc import Iterator
from contextlib import closing

from lab.server import Config

from ..load import Cost, Poll
from ..stage import DIRECT_POLLS, PLAIN_SIGNAL, Stage, polls, share, total
from ..table import Table, ratio


def kinds(span: str) -> Iterator[tuple[str, list[Config], list[Poll]]]:
    """A name, the signals to declare, and the polls."""
    plain = PLAIN_SIGNAL
    peak = {**plain, "name": "peak", "aggregation": "max"}
    mean = {**plain, "name": "mean", "aggregation": "avg"}
    rate = {**plain, "name": "requests", "input": f"rate(requests_total[{span}])"}
    window = {**plain, "name": "windowed", "window": span}
    replicas = {**window, "name": "wanted", "replicas": {"target": 1000, "panic_window": "2s"}}
    saturation = {"name": "saturated", "saturation": {"peak": 50, "mean": 200}}
    expr = {"name": "spread", "expr": "plain - peak"}

    def spread(group: int) -> float:
        return total(group) - share(group)

    yield "plain", [plain], polls("plain{}")
    yield "rate", [rate], polls("requests{}", tolerance=0.05)
    yield "window", [window], polls("windowed{}")
    yield "replicas", [replicas], polls("wanted{}", lambda group: math.ceil(total(group) / 1000))
    yield "saturation", [peak, mean, saturation], polls("saturated{}", lambda g: 2 * share(g))
    yield "expr", [plain, peak, expr], polls("spread{}", spread)
    yield "PromQL over signals", [plain, peak], polls("sum(plain{}) - sum(peak{})", spread)


def measure_nginx_cache(stage: Stage) -> Cost:
    with stage.nginx(
        # The key leaves out `time`, or nothing would be a hit for longer than a second.
        "proxy_cache answers; proxy_cache_key $arg_query; proxy_cache_valid 200 15s;",
        http="proxy_cache_path cache keys_zone=answers:10m;",
    ) as nginx:
        return stage.measure("nginx with a cache", nginx, DIRECT_POLLS)


def measure_victoria_metrics(stage: Stage) -> Cost:
    # By default it hides the last 30 s, which would only make the wait longer.
    flags = ["-search.latencyOffset=1s"]
    server = stage.lab.victoria_metrics(stage.fleet, interval=stage.interval, flags=flags)
    with closing(server):
        return stage.measure("VictoriaMetrics", server, DIRECT_POLLS)


def run(stage: Stage) -> Iterator[Table]:
    # Afresh, because the machine's speed drifts over a whole run.
    prometheus = stage.measure("Prometheus", stage.prometheus, DIRECT_POLLS)
    cache = measure_nginx_cache(stage)
    costs = {
        "Prometheus": prometheus,
        "VictoriaMetrics": measure_victoria_metrics(stage),
        "nginx, 15 s cache": cache,
    }
    if stage.has_freshet:
        for kind, signals, load in kinds(f"{4 * stage.interval}s"):
            with stage.freshet(*signals) as freshet:
                costs[f"freshet, {kind}"] = stage.measure(f"freshet, {kind}", freshet, load)

    table = Table(
        "Signals",
        *("Server", "Answers/s", "CPU per answer, µs", "Prometheus's CPU ÷ this"),
        *("CPU ÷ nginx's", "p99, ms", "p99 ÷ nginx's"),
    )
    for name, cost in costs.items():
        table.add(
            *(name, cost.per_second, cost.cpu_us, ratio(prometheus.cpu_us, cost.cpu_us)),
            *(ratio(cost.cpu_us, cache.cpu_us), cost.p99_ms, ratio(cost.p99_ms, cache.p99_ms)),
        )
    yield table
