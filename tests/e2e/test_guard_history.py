"""The guard's defaults, at first sight of a past that was written into a real Prometheus."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from guarding import SUM, coverage, guard, is_held, is_passed
from lab import backfill
from workload import is_refused

MINUTE = 60
HOUR = 3600


def pod(job, name, now, *, every=15, span=20 * MINUTE, failed=None, back=None, left=None):
    """A `queue` of 10, `requests` at 10 a second, and `up`. Events are given in seconds ago."""
    series = {"queue": [], "requests": [], "up": []}
    was_good = False
    for ago in range(span, 0, -every):
        has_left = left is not None and ago <= left
        is_down = failed is not None and (back or 0) < ago <= failed
        is_good = not has_left and not is_down
        series["up"].append((now - ago, None if has_left else int(is_good)))
        if is_good or was_good:
            series["queue"].append((now - ago, 10 if is_good else None))
            series["requests"].append((now - ago, 10 * (span - ago) if is_good else None))
        was_good = is_good
        if has_left:
            break
    return [({"__name__": key, "job": job, "instance": name}, each) for key, each in series.items()]


@pytest.fixture
def prometheus(lab):
    return lab.prometheus(flags=["--web.enable-remote-write-receiver"])


@pytest.mark.parametrize("protocol", ["remote_read", "query"])
def test_the_table_of_losses(lab, prometheus, protocol):
    config = {"query_timeout": "25s", "upstream": {"urls": [prometheus.url], "protocol": protocol}}
    freshet = lab.freshet(config=config)
    now = int(time.time())
    jobs = {
        "long_down": [{"span": 150 * MINUTE, "failed": 2 * HOUR}] * 2,
        "held": [{}, {"failed": 30}],
        "missing": [{}, {"failed": 2 * MINUTE}],
        "written_off": [{}, {"failed": 7 * MINUTE}],
        "tenth": [{}] * 9 + [{"failed": 2 * MINUTE}],
        "slow": [{"every": 2 * MINUTE}] * 2,
        "slow_and_new": [{"every": 2 * MINUTE, "span": 110}],
        "rolled_out": [{}, {"failed": 45, "left": 30}, {"failed": 3 * MINUTE + 15, "left": 180}],
        "scaled_down": [{}] * 2 + [{"left": 90}] * 8,
        "scaled_to_zero": [{"left": 90}] * 10,
        "returning": [{"failed": 8 * MINUTE, "back": 15}] + [{"failed": 8 * MINUTE}] * 2,
        "returned": [{"failed": 3 * MINUTE, "back": 30}] * 2,
    }
    backfill(
        prometheus,
        [
            series
            for job, pods in jobs.items()
            for index, events in enumerate(pods)
            for series in pod(job, f"{job}-{index}", now, **events)
        ],
    )

    def poll(job):
        return freshet.poll(f'sum(queue{{job="{job}"}})', at=now)

    held = poll("held")
    assert is_held(held) and (held.value, held.origin) == (20, now - 45)
    for job in ("long_down", "missing", "returning"):
        assert is_refused(poll(job)), job
    for job, value, share in [
        ("written_off", 10, 1),
        ("tenth", 90, 0.9),
        ("slow", 20, 1),
        ("slow_and_new", 10, 1),
        ("rolled_out", 10, 1),
        ("scaled_down", 20, 1),
        ("scaled_to_zero", 0, 1),
        ("returned", 20, 1),
        ("never_existed", 0, 1),
    ]:
        reading = poll(job)
        assert is_passed(reading), job
        assert (reading.scaler_value, coverage(reading)) == (value, share), job
    assert poll("slow").origin == now - 2 * MINUTE

    assert is_refused(freshet.poll('sum(rate(requests{job="returned"}[2m]))', at=now))
    assert freshet.poll('sum(rate(requests{job="returned"}[10m]))', at=now).status == 200
    assert is_refused(freshet.poll('avg_over_time(sum(queue{job="long_down"})[5m:])', at=now))

    # Several elements are refused only when every series is missing.
    assert len(freshet.poll('queue{job=~"missing|long_down|slow"}', at=now).elements) == 3
    assert is_refused(freshet.poll('sum_over_time(queue{job="long_down"}[3h])', at=now))


class Interleaver(ThreadingHTTPServer):
    """A proxy that lets something happen between a poll's query and its look."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = self.server.forward(self.command, self.path, body, dict(self.headers))
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(reply.body)

        do_POST = do_GET

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.upstream = upstream
        self.step = None
        self.is_open = threading.Event()
        self.is_open.set()

    def after(self, path, action):
        """Other requests wait until one for this path has been served, and the action is done."""
        self.step = path, action
        self.is_open.clear()

    def forward(self, method, target, body, headers):
        step = self.step
        is_first = step and target.startswith(step[0])
        if not is_first:
            self.is_open.wait(30)
        reply = self.upstream.request(method, target, body, headers)
        if is_first:
            self.step = None
            step[1]()
            self.is_open.set()
        return reply


@pytest.fixture
def interleaver(prometheus):
    with Interleaver(prometheus) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_scrape_that_ends_between_query_and_look(lab, prometheus, interleaver):
    freshet = guard(lab, f"http://127.0.0.1:{interleaver.server_port}", max_age="5m")
    now = int(time.time())
    backfill(prometheus, pod("app", "a", now - 5) + pod("app", "b", now))
    assert freshet.poll(SUM, at=now).value == 20

    def scrape(at, queue, up):
        labels = {"job": "app", "instance": "a"}
        values = {"queue": queue, "up": up}
        series = [({"__name__": name, **labels}, [(at, value)]) for name, value in values.items()]
        return lambda: backfill(prometheus, series)

    interleaver.after("/api/v1/read", scrape(now - 5, None, 0))
    held = freshet.poll(SUM, at=now)
    assert is_held(held) and held.value == 20

    interleaver.after("/api/v1/query", scrape(now - 1, 11, 1))
    recovered = freshet.poll(SUM, at=now)
    assert is_passed(recovered) and recovered.value == 21


def test_where_the_guard_stays_out_it_says_why(lab, prometheus):
    freshet = guard(lab, prometheus)
    now = int(time.time())
    backfill(prometheus, pod("app", "a", now, span=70 * MINUTE, failed=3 * MINUTE))
    assert is_refused(freshet.poll("queue", at=now))

    for query, at, count, reason in [
        ("up == 0", now, 1, "has no selector to guard"),
        ("absent(queue)", now, 1, "has no selector to guard"),
        ("absent_over_time(queue[1m])", now, 1, "has no selector to guard"),
        ("queue offset 1h", now, 1, "has no selector to guard"),
        (f"queue @ {now - HOUR}", now, 1, "has no selector to guard"),
        ("max_over_time(queue[5m:] offset 1h)", now, 1, "has no selector to guard"),
        (" or ".join(["queue"] * 33), now, 0, "has too many selectors"),
        ("queue", now - 61, 0, "is about the past"),
        ("queue", now + HOUR, 0, "is about the future"),
        ("queue default 0", now, 0, "does not parse"),
    ]:
        ours, theirs = freshet.poll(query, at=at), prometheus.poll(query, at=at)
        assert (ours.status, ours.body) == (theirs.status, theirs.body), query
        assert len(ours.elements) == count, query
        assert ours.headers["Freshet-Guard"] == f"off; the query {reason}"
        assert ours.origin is None

    raw = freshet.poll("queue", at=now, prefix="/raw")
    assert raw.body == prometheus.poll("queue", at=now).body
    assert not [name for name in raw.headers if name.startswith("Freshet-")]


def test_large_selections_and_answers_pass_unguarded(lab, prometheus):
    freshet = guard(lab, prometheus)
    now = int(time.time())
    labels = {"__name__": "wide", "text": "x" * 200}
    backfill(prometheus, [({**labels, "n": str(n)}, [(now, n)]) for n in range(20_001)])

    for _ in range(2):
        count = freshet.poll("count(wide)", at=now)
        assert count.value == 20_001
        assert count.headers["Freshet-Guard"] == "off; the query selects too much"
    assert freshet.metrics().value("freshet_guard_series") == 0

    theirs = prometheus.poll("wide", at=now)
    ours = freshet.poll("wide", at=now)
    assert len(theirs.body) > 4 << 20
    assert ours.body == theirs.body
    assert ours.headers["Freshet-Guard"] == "off; the answer is too large"
    assert ours.headers["Transfer-Encoding"] == "chunked"
    assert ours.headers["Content-Encoding"] == "gzip"
    plain = freshet.poll("wide", at=now, headers={"Accept-Encoding": "identity"})
    assert plain.body == theirs.body and "Content-Encoding" not in plain.headers

    part = freshet.poll('wide{n=~".{1,3}"}')
    assert len(part.elements) == 1000 and part.origin == now
    assert part.headers["Content-Encoding"] == "gzip"


def test_state_and_metrics_are_bounded(lab, prometheus):
    freshet = guard(lab, prometheus, limits={"guarded_queries": 510})
    now = int(time.time())
    backfill(prometheus, pod("app", "a", now, every=2 * MINUTE))

    with freshet.connect() as client:
        readings = [client.poll(f"queue + {n} # {'é' * 400}") for n in range(520)]
    assert [reading.value for reading in readings] == list(range(10, 530))
    assert all(map(is_passed, readings[:510]))
    for reading in readings[510:]:
        assert reading.headers["Freshet-Guard"] == "off; too many queries are being guarded"

    metrics = freshet.metrics()
    ages = metrics.select("freshet_guard_age_seconds")
    assert len(ages) == 500
    assert all(len(age.labels["query"].encode()) <= 300 for age in ages)
    assert 510 <= metrics.value("freshet_guard_series") <= 2 * 510
