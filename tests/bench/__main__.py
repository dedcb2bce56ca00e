"""Measures freshet beside its peers, and prints Markdown tables."""

import argparse
import importlib
import os
import pkgutil
import re
import signal
import sys
from pathlib import Path

from lab import Lab

from . import sections
from .stage import Stage

SECTIONS = [module.name for module in pkgutil.iter_modules(sections.__path__)]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--seconds", type=int, default=15, help="of each load (default: 15)")
    parser.add_argument("--interval", type=int, default=15, help="of scrapes, in s (default: 15)")
    parser.add_argument("--peers-only", action="store_true", help="leave freshet out")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(sorted(unknown))}")
    if options.seconds < 1 or options.interval < 1:
        parser.error("--seconds and --interval must be at least 1")
    return options


def processor() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else os.uname().machine


def main() -> None:
    options = parse_options()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("the benchmark needs two cores: one for the server, and one for the load")
    # wrk inherits this, and the fleet runs here too.
    os.sched_setaffinity(0, {cores[-1]})
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with Lab(core=cores[0]) as lab:
        stage = Stage(lab, options.seconds, options.interval, not options.peers_only)
        print(f"{processor()}, servers on one core and the load on another. {stage.describe()}")
        for name in options.sections or SECTIONS:
            for table in importlib.import_module(f"{sections.__name__}.{name}").run(stage):
                print(f"\n{table}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
