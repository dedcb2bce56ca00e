"""Polls a server as many KEDA triggers would, and measures what that costs."""

import json
import math
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab import Client, Server, eventually, keda_target
from lab.client import KEDA_HEADERS

CONNECTIONS = 32
SCRIPT = Path(__file__).with_name("poll.lua")

# The kernel counts CPU time in hundredths of a second.
LEAST_CPU_SECONDS = 0.5


@dataclass(frozen=True)
class Poll:
    """A query and its right answer."""

    query: str
    value: float
    tolerance: float = 1e-9  # relative
    prefix: str = ""

    def fault(self, client: Client) -> str | None:
        reading = client.poll(self.query, prefix=self.prefix)
        value = reading.value
        if value is not None and math.isclose(value, self.value, rel_tol=self.tolerance):
            return None
        return f"{self.query} should be {self.value:g}: {reading!r}"

    def check(self, client: Client) -> None:
        if fault := self.fault(client):
            raise AssertionError(fault)


@dataclass(frozen=True)
class Cost:
    per_second: float
    p99_ms: float
    cpu_us: float  # the server's, for each answer
    upstream_cpu_us: float


def progress(message: str) -> None:
    print(f"[{time.strftime('%T')}] {message}", file=sys.stderr, flush=True)


def await_right_answers(server: Server, polls: Sequence[Poll], timeout: float) -> None:
    """Also warms whatever the server caches."""
    with server.connect() as client:
        for poll in polls:
            eventually(lambda: poll.fault(client), lambda fault: not fault, timeout=timeout)


def saturate(server: Server, upstream: Server, polls: Sequence[Poll], seconds: int) -> Cost:
    """Runs wrk, which checks each status. Ten more polls a second check values meanwhile."""
    targets = server.folder / "targets"
    stems = (keda_target(poll.query, prefix=poll.prefix).rpartition("=")[0] for poll in polls)
    targets.write_text("".join(f"{stem}=\n" for stem in stems))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=3s", f"-s{SCRIPT}"]
    command += [f"-H{name}: {value}" for name, value in KEDA_HEADERS.items()]
    scheme = "https" if server.tls else "http"
    command += [f"{scheme}://{server.address}", "--", str(targets)]

    checks = 0
    choose = random.Random(1).choice
    cpu, upstream_cpu = server.cpu_seconds(), upstream.cpu_seconds()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as wrk, server.connect() as client:
        while wrk.poll() is None:
            choose(polls).check(client)
            checks += 1
            time.sleep(0.1)
        output = wrk.communicate()[0].decode()
    cpu, upstream_cpu = server.cpu_seconds() - cpu, upstream.cpu_seconds() - upstream_cpu

    if wrk.returncode != 0 or (result := json.loads(output.splitlines()[-1]))["failures"]:
        raise AssertionError(f"not every poll was answered with 200:\n{output}")
    answers = result["answers"] + checks
    return Cost(
        answers / result["seconds"],
        result["p99"] * 1e3,
        cpu / answers * 1e6,
        upstream_cpu / answers * 1e6,
    )


def pace(server: Server, polls: Sequence[Poll], per_second: int, seconds: int) -> None:
    """Polls at a steady rate, and checks each answer."""
    began = time.monotonic()
    with server.connect() as client:
        for index in range(per_second * seconds):
            time.sleep(max(0, began + index / per_second - time.monotonic()))
            polls[index % len(polls)].check(client)


def cpu_ms(server: Server, action: Callable[[int], object]) -> float:
    """Of one action. Each is given a new number, with which to avoid caches."""
    action(0)  # what is computed once after a write would weigh more on fewer repeats
    began = server.cpu_seconds()
    count = 0
    while (spent := server.cpu_seconds() - began) < LEAST_CPU_SECONDS:
        count += 1
        action(count)
    return 1000 * spent / count
