"""Scales three copies of a workload through a burst, each polled at another period."""

import argparse
import signal
import sys
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from lab import Lab, eventually

from .chart import draw
from .model import MAX_REPLICAS, POLL_PERIODS, SCRAPE_INTERVAL, Load
from .trial import SIGNAL, Trial

PAUSE = 0.05  # real seconds between steps of the model
HEADINGS = ("Poll period", "Polls", "Refused", "Mean age", "Worst age", "First scale-up",
            "Peak queue", "Peak replicas", "Pod-minutes")


def run(load: Load, scale: float) -> list[Trial]:
    with Lab() as lab:
        fleet = lab.fleet()
        fleet.add_all({f"pod-{index}": {} for index in range(MAX_REPLICAS)})
        trials = [Trial(period, load, fleet, scale) for period in POLL_PERIODS]
        prometheus = lab.prometheus(fleet, interval=SCRAPE_INTERVAL / scale)
        freshet = lab.freshet(prometheus, signals=[SIGNAL])
        for pod in fleet:
            eventually(lambda: len(pod.scrapes) >= 3)
        eventually(lambda: all(freshet.poll(trial.query).status == 200 for trial in trials))
        began = time.monotonic()
        while (now := (time.monotonic() - began) * scale) < load.duration:
            for trial in trials:
                trial.step(now, freshet)
            time.sleep(PAUSE)
        return trials


def summary(trial: Trial) -> Sequence[str]:
    moments = trial.moments
    spans = [(each, following.time - each.time) for each, following in pairwise(moments)]
    rise = next((each.time for each in moments if each.replicas > 1), None)
    return (
        f"{trial.period} s",
        str(trial.polls),
        str(trial.refusals),
        f"{sum(each.age * span for each, span in spans) / trial.load.duration:.0f} s",
        f"{max(each.age for each in moments):.0f} s",
        "never" if rise is None else f"{rise - trial.load.burst[0]:.0f} s",
        f"{max(each.waiting for each in moments):.0f}",
        str(max(each.replicas for each in moments)),
        f"{sum(each.replicas * span for each, span in spans) / 60:.0f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/polling", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/polling.svg"),
                        help="the chart (default: %(default)s, from the source root)")
    parser.add_argument("--minutes", type=float, default=15,
                        help="modelled time, 1 to 600 (default: %(default)s)")
    parser.add_argument("--scale", type=float, default=5,
                        help="modelled seconds in a real one, 1 to 30 (default: %(default)s)")
    options = parser.parse_args()
    if not (1 <= options.minutes <= 600 and 1 <= options.scale <= 30):
        parser.error("--minutes takes 1 to 600, and --scale 1 to 30")
    options.output.parent.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    load = Load(options.minutes * 60)
    print(f"After the first scrapes, this takes {load.duration / options.scale:.0f} s.", flush=True)
    trials = run(load, options.scale)
    options.output.write_text(draw(trials, options.scale), encoding="utf-8")
    for row in (HEADINGS, *map(summary, trials)):
        print("  ".join(cell.rjust(len(heading)) for cell, heading in zip(row, HEADINGS)))
    print(f"The chart is in {options.output.absolute()}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
