"""Faults between freshet and a real Prometheus change nothing stored, and lower no number."""

import http.client
import socket
import threading
import time
from contextlib import closing

import pytest

import bad_link
from bad_link import BadLink
from lab import eventually, keda_target
from lab.ports import HOST
from workload import equal_pods, is_refused, signal

ERROR = b'{"status":"error","errorType":"internal","error":"out of order"}'


def fixed(status, content_type, body):
    return lambda request, reply: (status, content_type, body)


def edited(edit):
    return lambda request, reply: (reply.status, reply.headers["Content-Type"], edit(reply.body))


def in_streams(alter):
    return lambda request, reply: (
        alter(request, reply) if "streamed" in reply.headers["Content-Type"] else None
    )


# Each name has the part of the link that it replaces.
FAULTS = {
    "broken": {
        "reset": ("carry", bad_link.reset),
        "early close": ("carry", bad_link.close_early),
        "cut frame": ("alter", edited(lambda body: body[:-3] or b"\x20")),
        "error after the data": ("alter", edited(lambda body: body + b"query timed out\n")),
    },
    "wrong": {
        "error under 200": ("alter", fixed(200, "application/json", ERROR)),
        "error under 202": ("alter", fixed(202, "application/json", ERROR)),
        "login page": ("alter", fixed(200, "text/html", b"<html><body>Sign in</body></html>")),
        "empty 200": ("alter", fixed(200, "application/json", b"")),
        "429": ("alter", fixed(429, "text/plain", b"slow down\n")),
        "500": ("alter", fixed(500, "application/json", ERROR)),
        "503": ("alter", fixed(503, "text/html", b"<h1>Service Unavailable</h1>")),
    },
    "slow": {"stall": ("carry", bad_link.stall), "trickle": ("carry", bad_link.trickle)},
}


def failed_reads(freshet):
    return freshet.metrics().value("freshet_reads_total", outcome="failed")


def stored(freshet):
    metrics = freshet.metrics()
    received = metrics.value("freshet_samples_received_total", source="read")
    return metrics.value("freshet_series"), received


def is_whole_or_an_error(reading):
    return reading.value == 30 or reading.status >= 400


def await_recovery(freshet):
    mended_at = time.time()
    for query in ["total", "sum(queue)"]:
        eventually(
            lambda: freshet.poll(query),
            lambda reading: reading.value == 30 and (reading.origin or 0) > mended_at,
            meanwhile=is_whole_or_an_error,
        )
    assert freshet.poll("sum(queue)", prefix="/raw").value == 30


@pytest.mark.parametrize("protocol", ["remote_read", "query"])
@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_changes_nothing_and_passes(lab, fleet, kind, protocol):
    equal_pods(fleet)
    prometheus = lab.prometheus(fleet)
    prometheus.await_value("sum(queue)", 30)
    with BadLink(prometheus) as link:
        config = {"upstream": {"urls": [link.url], "protocol": protocol}}
        freshet = lab.freshet(signals=[signal()], config=config)
        await_recovery(freshet)

        for name, (part, fault) in FAULTS[kind].items():
            print(name)
            failed = failed_reads(freshet)
            setattr(link, part, fault)
            eventually(lambda: failed_reads(freshet), lambda count: count > failed)
            failed, before, failed_at = failed_reads(freshet), stored(freshet), time.time()

            guarded = freshet.poll("sum(queue)")
            assert guarded.status == 504 if kind == "slow" else guarded.status >= 400, guarded
            if kind != "slow":
                raw = freshet.poll("sum(queue)", prefix="/raw")
                assert raw.status == 502 if part == "carry" else "Freshet-Age" not in raw.headers
            eventually(lambda: failed_reads(freshet), lambda count: count > failed)
            reading = freshet.poll("total")
            assert is_refused(reading) or (reading.value == 30 and reading.origin < failed_at)
            assert stored(freshet) == before

            link.mend()
            await_recovery(freshet)


def test_history_with_a_bad_last_frame_is_not_used_in_part(lab, fleet):
    """History is what comes as a stream of frames, each with a checksum."""
    equal_pods(fleet)
    prometheus = lab.prometheus(fleet)
    prometheus.await_value("sum(queue)", 30)
    with BadLink(prometheus) as link:
        for spoil, cause in [
            (lambda body: body[:-2] + bytes([body[-2] ^ 1]) + body[-1:], "checksum"),
            (lambda body: body[:-3], "frame"),
            (lambda body: body + b"query timed out\n", "query timed out"),
        ]:
            link.alter = in_streams(edited(spoil))
            freshet = lab.freshet(link.url, signals=[signal()])
            reading = freshet.poll("total")
            assert is_refused(reading) and cause in reading.error
            assert stored(freshet) == (0, 0)
            link.mend()
            await_recovery(freshet)
            freshet.stop()


def test_a_long_reply_that_either_side_breaks_off(lab, fleet):
    pods = equal_pods(fleet)
    for index in range(5000):
        pods[0].set(f'wide{{index="{index}",padding="{"x" * 100}"}}', index)
    prometheus = lab.prometheus(fleet, interval=2)
    prometheus.await_value("count(wide)", 5000)
    prometheus.await_value("sum(queue)", 30)
    with BadLink(prometheus) as link:
        freshet = lab.freshet(link.url, signals=[signal(max_age="15s")])

        # The status has been sent by then, so only a broken connection can tell the caller.
        has_status = threading.Event()

        def break_off_late(handler, data):
            bad_link.close_early(handler, data)
            if "wide" in handler.path:
                has_status.wait(30)

        link.carry = break_off_late
        with closing(http.client.HTTPConnection(HOST, freshet.port, timeout=30)) as caller:
            caller.request("GET", keda_target("wide", prefix="/raw"))
            response = caller.getresponse()
            has_status.set()
            assert response.status == 200
            with pytest.raises((ConnectionError, http.client.IncompleteRead)):
                response.read()

        # Far more callers leave than the upstream is asked at once, so a leaked turn would show.
        for carry in [bad_link.stall, bad_link.deliver]:
            link.carry = carry
            for index in range(80):
                query = "wide" if index < 2 else f"sum(queue) + {index}"
                for prefix in ["", "/raw"]:
                    with socket.create_connection((HOST, freshet.port), timeout=30) as caller:
                        target = keda_target(query, prefix=prefix)
                        caller.sendall(f"GET {target} HTTP/1.1\r\nHost: freshet\r\n\r\n".encode())
                        if carry is bad_link.deliver and index < 2:
                            assert caller.recv(9) == b"HTTP/1.1 "

        await_recovery(freshet)
        eventually(lambda: freshet.metrics().value("freshet_connections") == 1)
