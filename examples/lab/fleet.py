"""Simulated pods for a real scraper. One HTTP server plays them all, each under its own path."""

import json
import math
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .ports import HOST, free_port
from .waiting import eventually


@dataclass(frozen=True)
class Scrape:
    began: float
    ended: float
    is_good: bool


@dataclass(frozen=True)
class _Series:
    value: float
    per_second: float = 0
    since: float = 0
    timestamp: float | None = None

    def at(self, now: float) -> float:
        return self.value + self.per_second * (now - self.since)


class Pod:
    """A scrape target whose `instance` is its name. Series are written as in `queue{a="b"}`."""

    def __init__(self, name: str, labels: Mapping[str, str]) -> None:
        self.name = name
        self.labels = dict(labels)
        self.is_failing = False  # answers its scrapes with 503
        self.delay = 0.0  # seconds that a scrape takes
        self.timestamp_lag: float | None = None  # stamps its own samples, this far back
        self.scrapes: list[Scrape] = []
        self._series: dict[str, _Series] = {}

    def set(self, series: str, value: float, timestamp: float | None = None) -> None:
        """Sets a gauge, or restarts a counter from `value` and stops it."""
        self._series[series] = _Series(value, timestamp=timestamp)

    def count(self, series: str, per_second: float) -> None:
        """Lets a counter advance from where it is, or from 0."""
        now = time.time()
        before = self._series.get(series, _Series(0))
        self._series[series] = _Series(before.at(now), per_second, now)

    def observe(self, name: str, per_second: Mapping[float, float], labels: str = "") -> None:
        """Lets a histogram advance. `per_second` maps each bucket's bound to its own rate."""
        total = 0.0
        for bound, rate in sorted({math.inf: 0.0, **per_second}.items()):
            total += rate
            le = 'le="+Inf"' if bound == math.inf else f'le="{bound}"'
            self.count(f"{name}_bucket{{{labels}{',' if labels else ''}{le}}}", total)
        self.count(f"{name}_count{{{labels}}}", total)
        finite = (bound * rate for bound, rate in per_second.items() if bound != math.inf)
        self.count(f"{name}_sum{{{labels}}}", sum(finite))

    def drop(self, series: str) -> None:
        del self._series[series]

    def await_scrapes(self, count: int = 1) -> None:
        """Returns when that many scrapes have begun from now on, and ended."""
        now = time.time()
        eventually(lambda: sum(each.began > now for each in self.scrapes), lambda n: n >= count)

    def exposition(self, now: float) -> str:
        own_time = None if self.timestamp_lag is None else now - self.timestamp_lag
        lines = []
        for name, series in self._series.copy().items():
            timestamp = own_time if series.timestamp is None else series.timestamp
            suffix = "" if timestamp is None else f" {round(timestamp * 1000)}"
            lines.append(f"{name} {series.at(now)}{suffix}\n")
        return "".join(lines)


class _Exporter(ThreadingHTTPServer):
    request_queue_size = 1024
    pods: dict[str, Pod]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Exporter

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # the scraper gave up, or was killed

    def do_GET(self) -> None:
        began = time.time()
        pod = self.server.pods.get(self.path[1:])
        if pod is None:
            self.send_error(404)
            return
        is_good = not pod.is_failing
        body = pod.exposition(began).encode() if is_good else b""
        time.sleep(pod.delay)
        self.send_response(200 if is_good else 503)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        pod.scrapes.append(Scrape(began, time.time(), is_good))

    def log_message(self, format: str, *arguments: object) -> None:
        pass


class Fleet:
    """The pods of one job, listed in a file_sd file.

    Prometheus takes up to 5 s to act on that file, at its start and after each change. So add
    the pods before starting it, and use `Pod.set` and `Pod.drop` where a series alone will do.
    """

    def __init__(self, job: str, discovery_file: Path) -> None:
        self.job = job
        self.discovery_file = discovery_file
        self._listed: dict[str, Pod] = {}
        self._exporter = _Exporter((HOST, free_port()), _Handler)
        self._exporter.pods = {}
        self._publish()
        threading.Thread(target=self._exporter.serve_forever, args=(0.1,), daemon=True).start()

    def __iter__(self) -> Iterator[Pod]:
        return iter(list(self._listed.values()))

    def __getitem__(self, name: str) -> Pod:
        return self._listed[name]

    def add(self, name: str, gauges: Mapping[str, float] = {}, /, **labels: str) -> Pod:
        """A new pod. The scraper puts `labels` on all its series, `up` included."""
        return self.add_all({name: gauges}, **labels)[0]

    def add_all(self, pods: Mapping[str, Mapping[str, float]], /, **labels: str) -> list[Pod]:
        """Several pods, in one change of discovery."""
        for name, gauges in pods.items():
            pod = self._listed[name] = self._exporter.pods[name] = Pod(name, labels)
            for series, value in gauges.items():
                pod.set(series, value)
        self._publish()
        return [self._listed[name] for name in pods]

    def remove(self, *pods: Pod) -> None:
        """Takes pods out of discovery. They answer for as long as they are still scraped."""
        for pod in pods:
            del self._listed[pod.name]
        self._publish()

    def close(self) -> None:
        self._exporter.shutdown()
        self._exporter.server_close()

    def _publish(self) -> None:
        groups = [
            {
                "targets": [f"{HOST}:{self._exporter.server_port}"],
                "labels": {"__metrics_path__": f"/{pod.name}", "instance": pod.name, **pod.labels},
            }
            for pod in self
        ]
        draft = self.discovery_file.with_suffix(".draft")
        draft.write_text(json.dumps(groups))
        draft.replace(self.discovery_file)
