"""Signals and guarded queries behave alike, however the samples arrive."""

import json
import struct
import time
from contextlib import closing

import pytest

from lab import eventually, throughout, writes
from middlebox import Middlebox
from remote_read import crc32c
from workload import equal_pods, is_refused, signal

GUARDED = "sum(queue)"
READ = "/api/v1/read"
TOTAL = signal(max_age="6s", absent="zero")


def reader(lab, upstream, protocol="auto", signals=(TOTAL,)):
    url = upstream if isinstance(upstream, str) else upstream.url
    config = {"upstream": {"urls": [url], "protocol": protocol}, "guard": {"max_age": "6s"}}
    return lab.freshet(config=config, signals=signals)


def start_source(lab, fleet, source, signals):
    """The scraper, freshet, and the queries that it can answer."""
    if source in ("prometheus_agent", "vmagent"):
        freshet = lab.freshet(config={"remote_write": True}, signals=signals)
        url = f"{freshet.url}/api/v1/write"
        if source == "vmagent":
            return lab.vmagent(fleet, write_url=url), freshet, ["total"]
        config = {"remote_write": [{"url": url, "queue_config": {"batch_send_deadline": "100ms"}}]}
        return lab.prometheus(fleet, config=config, is_agent=True), freshet, ["total"]
    if source == "victoria_metrics":
        scraper = lab.victoria_metrics(fleet, flags=["-search.latencyOffset=3s"])
        return scraper, reader(lab, scraper, "auto", signals), ["total", GUARDED]
    scraper = lab.prometheus(fleet, external_labels={"replica": "0"})
    return scraper, reader(lab, scraper, source, signals), ["total", GUARDED]


def never_too_low(readings):
    return all(each.status >= 500 or each.value == 30 for each in readings)


def all_right(readings):
    return all(each.value == 30 for each in readings)


@pytest.mark.parametrize(
    "source", ["remote_read", "query", "victoria_metrics", "prometheus_agent", "vmagent"]
)
def test_steady_failing_pod_blackout_outage_and_scale_to_zero(lab, fleet, source):
    pods = equal_pods(fleet)
    for pod in pods:
        pod.count("requests_total", 100)
    fleet.add("unrelated")
    rate = signal("rate", input="rate(requests_total[10s])", max_age="6s")
    scraper, freshet, queries = start_source(lab, fleet, source, [TOTAL, rate])

    def poll():
        return [freshet.poll(query) for query in queries]

    def await_recovery():
        since = time.time()
        eventually(
            poll,
            lambda now: all_right(now) and all((each.origin or 0) > since for each in now),
            meanwhile=never_too_low,
        )

    # Steady.
    eventually(poll, all_right)
    await_recovery()
    eventually(lambda: freshet.poll("rate"), lambda now: now.value == pytest.approx(300, rel=0.1))

    # One pod fails: the signal estimates it, and the guard holds and then refuses.
    pods[0].is_failing = True
    eventually(poll, lambda now: now[0].backends.get("held") == 1, meanwhile=never_too_low)
    eventually(
        poll,
        lambda now: now[0].backends.get("missing") == 1 and all(map(is_refused, now[1:])),
        meanwhile=never_too_low,
    )

    # Blackout.
    for pod in pods:
        pod.is_failing = True
    eventually(poll, lambda now: all(map(is_refused, now)), meanwhile=never_too_low)
    for pod in pods:
        pod.is_failing = False
    await_recovery()

    # Outage of the scraper.
    scraper.stop() if source != "vmagent" else scraper.kill()
    eventually(poll, lambda now: all(each.status >= 500 for each in now), meanwhile=never_too_low)
    scraper.start()
    await_recovery()

    # Scale to zero.
    fleet.remove(*pods)
    eventually(poll, lambda now: all(each.scaler_value == 0 for each in now))


def test_victoria_metrics_shift_ages_a_guarded_answer_but_no_signal(lab, fleet):
    victoria = lab.victoria_metrics(fleet)
    now = int(time.time())
    clock = {second: second for second in range(now - 120, now)}  # each value is its own time
    assert writes.send(victoria, [writes.labels("clock") + writes.samples(clock)]).status == 204
    equal_pods(fleet)
    freshet = reader(lab, victoria)

    assert freshet.await_value("total", 30).age <= 6
    reading = eventually(lambda: freshet.poll("max(clock)"), lambda now: now.value and now.origin)
    assert reading.age >= 30
    assert reading.origin == pytest.approx(reading.value, abs=1)

    # A caller may switch the shift off, which tells nothing about the answers that others get.
    guard = reader(lab, victoria, signals=())
    unshifted = guard.get("/api/v1/query", {"query": GUARDED, "nocache": 1})
    assert unshifted.json["data"]["result"][0]["value"][1] == "30"
    assert float(unshifted.headers["Freshet-Age"]) < 30
    reading = guard.poll("max(clock)")
    assert reading.origin == pytest.approx(reading.value, abs=1)


def test_a_target_that_has_been_down_for_longer_than_the_history_is_not_zero(lab, fleet):
    prometheus = lab.prometheus(fleet, flags=["--web.enable-remote-write-receiver"])
    victoria = lab.victoria_metrics(fleet)
    now = int(time.time())
    fell_at = now - 2 * 3600
    scrapes = range(fell_at - 600, now, 15)

    def past(instance, name, ended_at):
        values = {**{each: 10 for each in scrapes if each < ended_at}, ended_at: None}
        ups = {each: int(each < fell_at) for each in scrapes}
        return [
            writes.labels(metric, job=fleet.job, instance=instance) + writes.samples(samples)
            for metric, samples in [(name, values), ("up", ups)]
        ]

    series = past("failed", "queue", fell_at) + past("idled", "retired", fell_at - 300)
    for server in (prometheus, victoria):
        assert writes.send(server, series).status == 204
    for pod in fleet.add_all({"failed": {"queue": 10}, "idled": {}}):
        pod.is_failing = True
    for server in (prometheus, victoria):
        eventually(
            lambda: server.get("/api/v1/query", {"query": "up[5s]"}).json["data"]["result"],
            lambda result: len(result) == 2 and all(len(each["values"]) > 2 for each in result),
        )

    signals = [TOTAL, signal("ended", input="retired", max_age="6s", absent="zero")]
    # Its window makes the history of `up` reach back to before the targets went down.
    long = signal("long", input="other", window="3h")
    readers = [
        reader(lab, prometheus, "remote_read", signals),
        reader(lab, prometheus, "remote_read", [*signals, long]),
        reader(lab, prometheus, "query", signals),
        reader(lab, victoria, "auto", signals),
    ]
    for freshet in readers:
        freshet.await_value("ended", 0)
        assert is_refused(freshet.poll("total"))
        eventually(lambda: freshet.poll(GUARDED), is_refused, meanwhile=lambda now: now.error)

    fleet["failed"].is_failing = False
    for freshet in readers:
        eventually(lambda: freshet.poll("total"), lambda now: now.value == 10, meanwhile=is_refused)


def chunk_of_unknown_type():
    """A frame of a streamed read, whose one chunk has the type 9."""
    now = writes.varint(round(time.time() * 1000))
    chunk = b"\x08%b\x10%b\x18\x09%b" % (now, now, writes.field(4, b"\x00\x01new"))
    message = writes.field(1, writes.labels("queue", instance="pod-0") + writes.field(2, chunk))
    return writes.varint(len(message)) + struct.pack(">I", crc32c(message)) + message


def test_auto_finds_the_protocol_that_works(lab, fleet):
    equal_pods(fleet)
    prometheus = lab.prometheus(fleet)
    prometheus.await_value(GUARDED, 30)

    def await_answers(freshet):
        freshet.await_value("total", 30)
        eventually(lambda: freshet.poll(GUARDED), lambda now: now.value == 30 and now.origin)

    def await_remote_reads(freshet):
        await_answers(freshet)
        reads = box.count(READ)
        eventually(lambda: box.count(READ) > reads + 1)
        assert "does not serve remote read" not in freshet.log

    # Like Thanos, under a path prefix.
    thanos = lab.nginx(f"""
        location = /a/b{READ} {{ return 404; }}
        location /a/b/ {{ proxy_pass {prometheus.url}/; }}
        location /whole/ {{ proxy_pass {prometheus.url}/; }}""")
    for url, protocol in [("/a/b/", "auto"), ("/whole", "remote_read")]:
        with closing(reader(lab, thanos.url + url, protocol)) as freshet:
            await_answers(freshet)
            assert freshet.get("/raw/api/v1/labels").status == 200
    with closing(reader(lab, f"{thanos.url}/a/b", "remote_read")) as freshet:
        assert "404" in freshet.poll("total").error

    with Middlebox(prometheus) as box:
        # An ingress with no backend answers 404 or 503 to all; a limit may hit reads alone.
        for status, path in [(404, "/"), (503, "/"), (503, READ), (429, READ), (401, READ)]:
            box.alter = lambda request, _: request.path.startswith(path) and (
                status, "text/plain", b"not now"
            )
            with closing(reader(lab, box)) as freshet:
                assert str(status) in freshet.poll("total").error
                box.mend()
                await_remote_reads(freshet)

        # An outage that ends between the remote read and the query that follows it.
        outage = iter([(404, "text/plain", b"not now")])
        box.alter = lambda *_: next(outage, None)
        with closing(reader(lab, box)) as freshet:
            await_remote_reads(freshet)

        box.alter = lambda request, _: request.path == READ and (200, "text/html", b"<html>")
        with closing(reader(lab, box)) as freshet:
            await_answers(freshet)

        altered = []

        def add_unknown_chunk(request, reply):
            if "streamed" in reply.headers["Content-Type"]:
                altered.append(request)
                return 200, reply.headers["Content-Type"], chunk_of_unknown_type()

        box.alter = add_unknown_chunk
        with closing(reader(lab, box, "remote_read")) as freshet:
            await_answers(freshet)
        assert altered


def test_a_partial_answer_is_not_a_good_read(lab, fleet):
    equal_pods(fleet)
    with Middlebox(lab.prometheus(fleet)) as box, closing(reader(lab, box, "query")) as freshet:

        def poll():
            return [freshet.poll("total"), freshet.poll(GUARDED)]

        for flag, cause in [("warnings", ["a store is away"]), ("isPartial", True)]:
            since = time.time()
            eventually(
                poll, lambda now: all_right(now) and all((each.origin or 0) > since for each in now)
            )
            nothing = {"resultType": "vector", "result": []}
            body = json.dumps({"status": "success", "data": nothing, flag: cause}).encode()
            box.alter = lambda *_: (200, "application/json", body)
            eventually(
                poll,
                lambda now: all(is_refused(each) and "partial" in each.error for each in now),
                meanwhile=never_too_low,
            )
            box.mend()


def test_a_selector_that_the_upstream_refuses_leaves_the_others_alone(lab, fleet):
    equal_pods(fleet)
    fleet.add("large", {f'wide{{index="{index}"}}': 1 for index in range(2000)})
    prometheus = lab.prometheus(fleet, flags=["--query.max-samples=1000"])
    prometheus.await_value("count(up)", 4)
    signals = [signal(max_age="15s"), signal("too_wide", input="wide")]
    freshet = reader(lab, prometheus, "query", signals)

    freshet.await_value("total", 30)
    throughout(lambda: freshet.poll("total"), lambda now: now.value == 30, seconds=5)
    assert "too many samples" in freshet.poll("too_wide").error
    assert "the upstream cannot be read" not in freshet.log
