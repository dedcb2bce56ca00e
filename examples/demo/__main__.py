"""Runs a real Prometheus over three simulated model servers, and polls it and freshet as KEDA."""

import argparse
import signal
import sys
import time
from pathlib import Path

from lab import Fleet, Lab, Reading, Server

QUEUE = "vllm:num_requests_waiting"
DIRECT_QUERY = f"sum({QUEUE})"
SIGNAL = "llm_queue"
ROW = "{:>8}  {:<18}{}"


def from_prometheus(reading: Reading) -> str:
    if reading.scaler_value is None:
        return f"error {reading.status}"
    return f"{reading.scaler_value:g}" if reading.elements else "0 (empty answer)"


def from_freshet(reading: Reading) -> str:
    if reading.value is None:
        return f"{reading.status}: the scaler holds its replicas"
    backends = "".join(f", {count} {state}" for state, count in reading.backends.items() if count)
    return f"{reading.value:<4g}{reading.age or 0:.1f} s old{backends}"


class Story:
    def __init__(self, fleet: Fleet, prometheus: Server, freshet: Server) -> None:
        self.fleet = fleet
        self.prometheus = prometheus
        self.freshet = freshet
        self.queue = 0

    def set_queues(self, length: int) -> None:
        self.queue = length
        for pod in self.fleet:
            pod.set(QUEUE, length)

    def fail(self, count: int) -> None:
        for index, pod in enumerate(self.fleet):
            pod.is_failing = index < count

    def watch(self, seconds: int, title: str) -> None:
        print(f"\n{title}")
        truth = self.queue * len(list(self.fleet))
        refusal = None
        for _ in range(seconds):
            time.sleep(1)
            direct = self.prometheus.poll(DIRECT_QUERY)
            guarded = self.freshet.poll(SIGNAL)
            refusal = guarded.error or refusal
            print(ROW.format(truth, from_prometheus(direct), from_freshet(guarded)), flush=True)
        if refusal:
            print(f"  freshet said: {refusal}")

    def tell(self) -> None:
        print(f"\nPrometheus is asked for {DIRECT_QUERY}, and freshet for {SIGNAL}.\n")
        print(ROW.format("truth", "Prometheus", "freshet"))
        self.watch(2, f"Three pods, each with {self.queue} requests waiting.")
        self.set_queues(20)
        self.watch(3, "Load rises.")
        self.fail(1)
        self.watch(7, "One pod is too busy to answer its scrapes. Its queue is still there.")
        self.fail(3)
        self.watch(7, "No pod answers. A 0 would scale the overloaded fleet to nothing.")
        self.fail(0)
        self.set_queues(2)
        self.watch(4, "They recover, and the queues drain.")
        self.fleet.remove(*list(self.fleet)[1:])
        self.watch(10, "Two pods leave. Prometheus takes a few seconds to notice.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--stay", action="store_true", help="keep the servers up until Ctrl-C")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with Lab() as lab:
        print("Starting Prometheus and freshet, and waiting for the first scrapes.", flush=True)
        fleet = lab.fleet("vllm")
        fleet.add_all({f"vllm-{index}": {} for index in range(3)})
        prometheus = lab.prometheus(fleet)
        config = Path(__file__).with_name("freshet.yml").read_text()
        freshet = lab.freshet(prometheus, config=config)
        story = Story(fleet, prometheus, freshet)
        story.set_queues(4)
        freshet.await_value(SIGNAL, 12)
        story.tell()
        if options.stay:
            print(f"\nPrometheus is at {prometheus.url} and freshet at {freshet.url}. Try")
            print(f"  curl '{freshet.url}/api/v1/query?query={SIGNAL}'")
            print("Ctrl-C ends both.", flush=True)
            signal.pause()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
