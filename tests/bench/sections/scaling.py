"""How time and memory grow with ten times the series, the groups and the query."""

import time
from collections.abc import Iterator

from lab import writes

from ..load import cpu_ms, progress
from ..pushing import push, receiver
from ..stage import Stage
from ..table import Table, ratio

USUAL_SERIES = 100_000
USUAL_GROUPS = 10_000
USUAL_TERMS = 90


def measure(stage: Stage, scale: int) -> dict[str, float]:
    series, groups, terms = scale * USUAL_SERIES, scale * USUAL_GROUPS, scale * USUAL_TERMS
    progress(f"measuring {series:,} series")
    signal = {"name": "total", "input": "load", "aggregation": "sum", "by": ["group"]}
    label_sets = [
        writes.labels("load", group=f"g{index % groups}", pod=f"pod-{index // groups}")
        for index in range(series)
    ]
    with receiver(stage, {**signal, "max_age": "30m", "ttl": "30m"}) as freshet:

        def write(_: int) -> None:
            sample = writes.samples({time.time(): 1})
            push(freshet, (each + sample for each in label_sets))

        def ask(query: str, value: int) -> None:
            result = freshet.post("/api/v1/query", {"query": query}).json
            assert float(result["data"]["result"][0]["value"][1]) == value, result

        def get(path: str) -> None:
            assert freshet.get(path).status == 200

        def ask_all(number: int) -> None:
            ask(f"sum(total) + {number}", series + number)

        def write_and_ask(number: int) -> None:
            write(number)
            ask_all(number)

        def ask_long(number: int) -> None:
            parts = [f'scalar(total{{group="g{group}"}})' for group in range(terms)]
            ask(" + ".join([*parts, str(number)]), terms * series // groups + number)

        empty, began = freshet.resident_bytes(), freshet.cpu_seconds()
        write(0)
        return {
            "First write of every series, ms": 1000 * (freshet.cpu_seconds() - began),
            "Resident memory added, MB": (freshet.resident_bytes() - empty) / 1e6,
            "Later write of every series, ms": cpu_ms(freshet, write),
            "That, and then the sum of all groups, ms": cpu_ms(freshet, write_and_ask),
            "The sum again, ms": cpu_ms(freshet, ask_all),
            f"Query of {USUAL_TERMS} × scale selectors, ms": cpu_ms(freshet, ask_long),
            "`/metrics`, ms": cpu_ms(freshet, lambda _: get("/metrics")),
            "A label's values, ms": cpu_ms(freshet, lambda _: get("/api/v1/label/group/values")),
        }


def run(stage: Stage) -> Iterator[Table]:
    if not stage.has_freshet:
        return
    usual, tenfold = measure(stage, 1), measure(stage, 10)
    table = Table(
        f"Scaling from {USUAL_SERIES:,} series in {USUAL_GROUPS:,} groups",
        *("CPU or memory", "Scale 1", "Scale 10", "Growth"),
    )
    for name, cost in usual.items():
        table.add(name, cost, tenfold[name], ratio(tenfold[name], cost))
    yield table
