"""Each limit just under and far over. Those on time are in the unit tests, on a virtual clock."""

import http.client
import json
import re
import resource
import socket
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest
import snappy

from bad_link import BadLink
from lab import eventually, keda_target, writes
from lab.ports import HOST
from workload import equal_pods, is_refused, signal

KIB = 1 << 10
MIB = 1 << 20
TOTAL = signal(max_age="5m")
GROUPED = signal("grouped", input="load", by=["group"], max_age="5m")


@pytest.fixture
def prometheus(lab, fleet):
    equal_pods(fleet)
    return lab.prometheus(fleet)


def start(lab, upstream, *signals, **config):
    config = {"remote_write": True, "query_timeout": "25s", **config}
    freshet = lab.freshet(upstream, signals=[TOTAL, *signals], config=config)
    freshet.await_value("total", 30)
    return freshet


def own_metric(freshet, series):
    """A large /metrics may itself be turned away while memory is short."""

    def scrape():
        with suppress(ConnectionError):
            return freshet.get("/metrics")

    reply = eventually(scrape, lambda reply: reply and reply.status == 200)
    (value,) = re.findall(rf"\n{re.escape(series)} (\S+)", reply.body.decode())
    return float(value)


def exceeded(freshet, limit):
    return own_metric(freshet, f'freshet_limit_exceeded_total{{limit="{limit}"}}')


@contextmanager
def counted(freshet, limit):
    before = exceeded(freshet, limit)
    yield
    eventually(lambda: exceeded(freshet, limit) > before)
    assert freshet.poll("total").value == 30


def connect(freshet, data):
    caller = socket.socket()
    caller.settimeout(30)
    caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * KIB)
    caller.connect((HOST, freshet.port))
    caller.sendall(data)
    return caller


def request_for(target):
    return f"GET {target} HTTP/1.1\r\nHost: freshet\r\n\r\n".encode()


def exchange(freshet, data):
    """The status and body that answer these bytes."""
    with connect(freshet, data) as caller:
        response = http.client.HTTPResponse(caller)
        response.begin()
        return response.status, response.read().decode()


def push(freshet, names, name, label="group", **labels):
    now = writes.samples({time.time(): 1})
    series = [writes.labels(name, **{label: str(each)}, **labels) + now for each in names]
    assert writes.send(freshet, series).status == 204


def test_limits_on_a_request(lab, prometheus):
    freshet = start(lab, prometheus)
    head = b"GET /-/healthy HTTP/1.1\r\nHost: freshet\r\n"

    assert exchange(freshet, head + b"Long: %b\r\n\r\n" % (b"x" * 255 * KIB))[0] == 200
    assert exchange(freshet, head + b"Short: x\r\n" * 255 + b"\r\n")[0] == 200
    for headers in [b"Long: %b\r\n" % (b"x" * 2 * MIB), b"Short: x\r\n" * 20000]:
        with counted(freshet, "header_size"):
            status, body = exchange(freshet, head + headers + b"\r\n")
            assert status == 431 and "256 KiB or 256 lines" in body

    assert freshet.request("GET", "/-/healthy", bytes(32 * MIB)).status == 200
    with counted(freshet, "body_size"):
        status, body = exchange(freshet, head + b"Content-Length: 1000000000000\r\n\r\n")
        assert status == 413 and "32 MiB" in body

    chunked = head + b"Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n"
    assert exchange(freshet, chunked + b"\r\n")[0] == 200
    for trailer in [b"X-Scope-OrgID: other\r\n", b"Short: x\r\n" * 5000]:
        status, body = exchange(freshet, chunked + trailer + b"\r\n")
        assert status == 400 and "trailers" in body
    for trailer in [b" folded\r\n", b"Short: x\r\n" * 200000]:
        assert exchange(freshet, chunked + trailer + b"\r\n")[0] in (400, 413)

    padding = writes.field(3, bytes(63 * MIB))
    for size, status in [(1, 204), (3, 413)]:
        body = snappy.compress(padding * size)
        assert freshet.request("POST", "/api/v1/write", body, writes.HEADERS).status == status
    assert exceeded(freshet, "decompressed_size") == 1
    with counted(freshet, "decompressed_size"):
        claim = writes.varint(2**32 - 1)
        assert freshet.request("POST", "/api/v1/read", claim, writes.HEADERS).status == 413
    for _ in range(3):  # callers that leave while the worker has their body
        body = snappy.compress(padding)
        post = b"POST /api/v1/write HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(body)
        connect(freshet, post + body).close()

    def ask(query):
        return freshet.post("/api/v1/query", {"query": query})

    for query in ["(" * 990 + "total" + ")" * 990, "total" + " " * (64 * KIB - 5)]:
        assert ask(query).json["data"]["result"][0]["value"][1] == "30"
    for query, limit in [
        ("(" * 20000 + "total" + ")" * 20000, "1000"),
        ("-" * 20000 + "queue", "1000"),
        ("1+" * 20000 + "1", "1000"),
        ("total" + " " * 8 * MIB, "65536"),
    ]:
        with counted(freshet, "query"):
            reply = ask(query)
            assert reply.status == 400 and limit in reply.error

    now = int(time.time())
    span = {"query": "total", "start": now - 11, "end": now, "step": "0.001"}
    assert freshet.get("/api/v1/query_range", span).status == 200
    with counted(freshet, "range_points"):
        reply = freshet.get("/api/v1/query_range", {**span, "start": now - 500})
        assert reply.status == 400 and "11000 steps" in reply.error


def test_limits_on_a_signal(lab):
    wide = signal("wide", input="parts", max_age="5m")
    limits = {"series_per_signal": 1000, "groups_per_signal": 100}
    config = {"remote_write": True, "limits": limits}
    freshet = lab.freshet(signals=[TOTAL, GROUPED, wide], config=config)

    def poll(query):
        """A sender that pauses has its signals refused, so each poll follows a write."""
        seconds = range(int(time.time()) - 5, int(time.time()) + 1)
        series = [
            writes.labels(name, job="pods") + writes.samples(dict.fromkeys(seconds, value))
            for name, value in [("up", 1), ("queue", 30)]
        ]
        assert writes.send(freshet, series).status == 204
        return freshet.poll(query)

    eventually(lambda: poll("total").value == 30)
    for query, name, most, key in [
        ("sum(grouped)", "load", 100, "limits.groups_per_signal"),
        ("wide", "parts", 1000, "limits.series_per_signal"),
    ]:
        before = exceeded(freshet, "signal_size")
        push(freshet, range(most), name)
        eventually(lambda: poll(query).value == most)
        assert exceeded(freshet, "signal_size") == before
        push(freshet, range(most, 10 * most), name)
        assert key in poll(query).error
        eventually(lambda: exceeded(freshet, "signal_size") == before + 9 * most)
        eventually(lambda: poll("total").value == 30)
    assert freshet.metrics().value("freshet_series") == 2002

    # Without `up`, no signal can tell a pod that is overloaded from one that has left.
    push(freshet, range(199_999), "up", "instance", job="flood")
    eventually(lambda: poll("total").value == 30)
    push(freshet, range(200_000, 250_000), "up", "instance", job="flood")
    reading = poll("total")
    assert is_refused(reading) and "more than 200000 series" in reading.error
    assert freshet.metrics().value("freshet_series") == 202_001


def test_past_the_guards_limits_a_query_passes_unguarded(lab, fleet):
    pod = equal_pods(fleet)[0]
    for index in range(30000):
        pod.set(f'wide{{index="{index}",part="{index // 20000}"}}', 1)
    prometheus = lab.prometheus(fleet, interval=3)
    prometheus.await_value("sum(wide)", 30000)
    freshet = start(lab, prometheus, guard={"max_age": "5m"}, limits={"guarded_queries": 5})

    reading = freshet.poll('sum(wide{part="0"})')
    assert (reading.value, reading.headers["Freshet-Coverage"]) == (20000, "1")
    with counted(freshet, "guarded_series"):
        reading = freshet.poll("sum(wide)")
        assert reading.value == 30000 and "selects too much" in reading.headers["Freshet-Guard"]

    def guard_of(index):
        reading = freshet.poll(f"sum(queue) + {index}")
        assert reading.value == 30 + index
        return reading.headers["Freshet-Guard"]

    assert [guard_of(index) for index in range(3)] == [None] * 3
    with counted(freshet, "guarded_queries"):
        assert all("too many queries" in guard_of(index) for index in range(3, 50))
    assert guard_of(0) is None


def test_slow_readers_hold_a_bounded_amount(lab, fleet, prometheus):
    for index in range(110):
        fleet["pod-0"].set(f'load{{group="{index}-{"x" * 10000}"}}', 1)
    prometheus.await_value("sum(load)", 110)
    with BadLink(prometheus) as link, ExitStack() as callers:
        freshet = start(lab, link.url, GROUPED)
        element = {"metric": {"padding": "x" * 3 * MIB}, "value": [time.time(), "1"]}
        answer = {"status": "success", "data": {"resultType": "vector", "result": [element]}}
        large = (200, "application/json", json.dumps(answer).encode())
        link.alter = lambda request, reply: large if request.path == "/api/v1/query" else None

        def fill(target, count):
            readers = [
                callers.enter_context(connect(freshet, request_for(target))) for _ in range(count)
            ]
            return [reader for reader in readers if has_begun(reader)]

        def has_begun(reader):
            try:
                return reader.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"
            except ConnectionResetError:
                return False

        # A reader that is merely slow gets all of its reply.
        target = keda_target("vector(1)")
        readers = fill(target, 60)
        assert len(readers) == 60 and exceeded(freshet, "buffered_bytes") == 0
        response = http.client.HTTPResponse(readers[0])
        response.begin()
        assert response.read() == large[2]
        response.close()

        with counted(freshet, "buffered_bytes"):
            fill(target, 300)
        assert exceeded(freshet, "buffered_bytes") >= 359 - 256 // 2
        callers.close()
        eventually(lambda: own_metric(freshet, "freshet_connections") == 1)

        # The same holds for replies that are made in slices: each of these is about 10 MB.
        link.mend()
        before = exceeded(freshet, "buffered_bytes")
        fill("/metrics", 60)
        assert freshet.poll("total").value == 30
        callers.close()
        assert exceeded(freshet, "buffered_bytes") >= before + 20

        with counted(freshet, "upstream_reply_size"):
            huge = (200, "application/json", b" " * 70 * MIB)
            link.alter = lambda request, reply: huge if "labels" in request.path else None
            assert "larger than" in freshet.get("/api/v1/labels").error


def stall_many(freshet, callers, count):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    starts = [b"", b"GET /api/v1/qu", b"POST /api/v1/query HTTP/1.1\r\nContent-Length: 9\r\n\r\nq"]
    for index in range(count):
        callers.enter_context(connect(freshet, starts[index % len(starts)]))


def assert_answers(freshet):
    for query in ["total", "sum(queue)"] * 5:
        assert freshet.poll(query).value == 30


def test_stalled_connections_keep_no_poll_from_its_answer(lab, prometheus):
    freshet = start(lab, prometheus, limits={"connections": 5100})
    with ExitStack() as callers:
        stall_many(freshet, callers, 5000)
        assert_answers(freshet)
        assert freshet.metrics().value("freshet_connections") > 5000
        assert exceeded(freshet, "connections") == 0
        with counted(freshet, "connections"):
            stall_many(freshet, callers, 1000)
        assert freshet.metrics().value("freshet_connections") <= 5100
        assert_answers(freshet)


def test_running_out_of_descriptors_leaves_the_upstream_within_reach(lab, prometheus):
    freshet = start(lab, prometheus)
    freshet.command[:0] = ["prlimit", "--nofile=64:64"]
    freshet.restart()
    with ExitStack() as callers, counted(freshet, "descriptors"):
        stall_many(freshet, callers, 500)
        flooded_at = time.time()
        eventually(lambda: (freshet.poll("total").origin or 0) > flooded_at)
        assert_answers(freshet)
