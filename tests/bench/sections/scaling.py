"""How work, time and memory grow with ten times the series, the groups and the query."""

import re
import subprocess
import time
from collections.abc import Callable, Iterator

from lab import Freshet, writes

from ..load import cpu_ms, progress
from ..pushing import push, receiver
from ..stage import Stage
from ..table import Table, ratio

USUAL_SERIES = 100_000
USUAL_GROUPS = 10_000
USUAL_TERMS = 90

SIGNAL = {
    **{"name": "total", "input": "load", "aggregation": "sum", "by": ["group"]},
    **{"max_age": "30m", "ttl": "30m"},
}
FIRST_WRITE = "First write of every series"
MEMORY = "Resident memory added, MB"
CALLGRIND = ["valgrind", "--tool=callgrind", "--callgrind-out-file=counts", "--vgdb-prefix=vgdb"]

Action = Callable[[int], object]


def actions(freshet: Freshet, scale: int) -> dict[str, Action]:
    """To be run in this order."""
    series, groups, terms = scale * USUAL_SERIES, scale * USUAL_GROUPS, scale * USUAL_TERMS
    label_sets = [
        writes.labels("load", group=f"g{index % groups}", pod=f"pod-{index // groups}")
        for index in range(series)
    ]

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

    return {
        FIRST_WRITE: write,
        "Later write of every series": write,
        "That, and then the sum of all groups": write_and_ask,
        "The sum again": ask_all,
        f"Query of {USUAL_TERMS} × scale selectors": ask_long,
        "`/metrics`": lambda _: get("/metrics"),
        "A label's values": lambda _: get("/api/v1/label/group/values"),
    }


def measure_time(stage: Stage, scale: int) -> dict[str, float]:
    progress(f"timing {scale * USUAL_SERIES:,} series")
    with receiver(stage, SIGNAL) as freshet:
        steps = actions(freshet, scale)
        empty, began = freshet.resident_bytes(), freshet.cpu_seconds()
        steps.pop(FIRST_WRITE)(0)
        costs = {
            FIRST_WRITE: 1000 * (freshet.cpu_seconds() - began),
            MEMORY: (freshet.resident_bytes() - empty) / 1e6,
        }
        return costs | {name: cpu_ms(freshet, action) for name, action in steps.items()}


def instructions(freshet: Freshet, action: Action, number: int) -> float:
    def tell_callgrind(command: str) -> None:
        vgdb = ["vgdb", "--vgdb-prefix=vgdb", command]
        subprocess.run(vgdb, cwd=freshet.folder, check=True, capture_output=True)

    tell_callgrind("zero")
    action(number)
    tell_callgrind("dump")
    (dump,) = freshet.folder.glob("counts.*")
    total = re.search(r"^totals: (\d+)", dump.read_text(), re.MULTILINE)
    dump.unlink()
    assert total
    return float(total[1])


def measure_work(stage: Stage, scale: int) -> dict[str, float]:
    """Instructions do not depend on whether the data fit into the processor's cache."""
    progress(f"counting instructions for {scale * USUAL_SERIES:,} series")
    with receiver(stage, SIGNAL, under=CALLGRIND) as freshet:
        steps = enumerate(actions(freshet, scale).items())
        return {name: instructions(freshet, action, number) for number, (name, action) in steps}


def run(stage: Stage) -> Iterator[Table]:
    if not stage.has_freshet:
        return
    usual, tenfold = measure_time(stage, 1), measure_time(stage, 10)
    usual_work, tenfold_work = measure_work(stage, 1), measure_work(stage, 10)
    table = Table(
        f"Scaling from {USUAL_SERIES:,} series in {USUAL_GROUPS:,} groups",
        *("CPU in ms, or memory", "Scale 1", "Scale 10", "Growth", "Growth in instructions"),
    )
    for name, cost in usual.items():
        work = ratio(tenfold_work[name], usual_work[name]) if name in usual_work else ""
        table.add(name, cost, tenfold[name], ratio(tenfold[name], cost), work)
    yield table
