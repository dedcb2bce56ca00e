"""A reload is all or nothing and costs no answer; SIGTERM lets requests finish."""

import json
import shutil
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from signal import SIGHUP, SIGTERM

import pytest

from bad_link import BadLink, deliver
from lab import Client, eventually, throughout, writes
from lab.certificates import Authority
from lab.ports import HOST
from workload import is_refused, signal

# No answer is refused just because a busy machine has kept Prometheus waiting.
TOTAL = signal(max_age="5m")
PATIENT = {"query_timeout": "25s", "guard": {"max_age": "5m"}}
TOOK_OVER = "the new configuration is answering"


def reloads(freshet, outcome):
    return freshet.metrics().value("freshet_reloads_total", outcome=outcome)


def reload(freshet, config, outcome="applied"):
    before = reloads(freshet, outcome)
    freshet.configure(config)
    freshet.send_signal(SIGHUP)
    eventually(lambda: reloads(freshet, outcome) > before)


@contextmanager
def polling(freshet, *queries):
    """Polls over one connection, and gives the list of readings."""
    readings = []
    is_over = threading.Event()

    def poll():
        with freshet.connect() as client:
            while not is_over.wait(0.01):
                readings.extend(client.poll(query) for query in queries)

    with ThreadPoolExecutor() as pool:
        poller = pool.submit(poll)
        try:
            yield readings
        finally:
            is_over.set()
        poller.result()


def test_a_hundred_reloads_half_of_them_broken_cost_no_answer(lab, prometheus):
    base = {**PATIENT, "signals": [TOTAL]}
    freshet = lab.freshet(prometheus, config=base)
    freshet.await_value("total", 30)
    wrong = {**TOTAL, "aggregation": "max"}
    broken = [
        "",
        "signals: [",
        {"signals": [wrong, {"name": "loop", "expr": "loop"}]},
        {"signals": [wrong], "server": {"bearer_token_files": ["missing"]}},
        {"signals": [wrong], "grpc_listen": f"{HOST}:0"},
    ]

    with polling(freshet, "total", "sum(queue)") as readings:
        for index in range(50):
            extra = signal(f"extra_{index}", max_age="5m", window=f"{index + 2}s")
            reload(freshet, {**base, "signals": [extra, TOTAL]})
            reload(freshet, broken[index % len(broken)], "rejected")

    assert len(readings) > 50
    assert [reading for reading in readings if reading.value != 30] == []
    assert freshet.metrics().value("freshet_config_ok") == 0
    assert "reload rejected" in freshet.log and "freshet.yml:1" in freshet.log
    freshet.await_value("extra_49", 30)
    assert freshet.metrics().value("extra_48") is None


def test_changed_files_are_noticed_and_a_new_signal_has_its_history(lab, fleet, prometheus):
    freshet = lab.freshet(prometheus, signals=[TOTAL])
    fleet["pod-0"].set("spike", 90)
    prometheus.await_value("spike", 90)
    fleet["pod-0"].set("spike", 1)
    prometheus.await_value("spike", 1)

    peak = signal("peak", input="max_over_time(spike[5m])", max_age="5m")
    freshet.configure({"signals": [TOTAL, peak]})
    assert eventually(lambda: freshet.poll("peak"), lambda reading: reading.elements).value == 90

    # As the kubelet does it: the file is a link through ..data, and only that is replaced.
    folder = freshet.folder
    for version, aggregation, value in [("first", "max", 10), ("second", "count", 3)]:
        (folder / version).mkdir()
        config = {"signals": [{**TOTAL, "aggregation": aggregation}]}
        (folder / version / "freshet.yml").write_text(json.dumps(config))
        (folder / "..data_tmp").symlink_to(version)
        (folder / "..data_tmp").replace(folder / "..data")
        if not freshet.config_file.is_symlink():
            (folder / "link").symlink_to("..data/freshet.yml")
            (folder / "link").replace(freshet.config_file)
        freshet.await_value("total", value)

    freshet.config_file.unlink()
    eventually(lambda: freshet.metrics().value("freshet_config_ok") == 0)
    assert freshet.poll("total").value == 3
    freshet.configure({"signals": [TOTAL]})
    freshet.await_value("total", 30)
    assert freshet.metrics().value("freshet_config_ok") == 1


def test_a_certificate_is_replaced_only_together_with_its_key(lab, prometheus):
    old, new = Authority(lab.folder, "old"), Authority(lab.folder, "new")
    live, renewed = old.issue("freshet"), new.issue("freshet")
    config = {"server": {"tls_config": {"cert_file": live.cert_file, "key_file": live.key_file}}}
    freshet = lab.freshet(prometheus, signals=[TOTAL], config=config, tls=old.trust())
    freshet.await_value("total", 30)

    with freshet.connect() as established:
        assert established.poll("total").value == 30
        shutil.copy(renewed.cert_file, live.cert_file)
        eventually(lambda: reloads(freshet, "rejected"))
        assert freshet.poll("total").value == 30

        shutil.copy(renewed.key_file, live.key_file)
        eventually(lambda: "configuration reloaded" in freshet.log)
        assert established.poll("total").value == 30
    with pytest.raises(ssl.SSLCertVerificationError):
        freshet.poll("total")
    with Client(freshet.port, new.trust()) as client:
        assert client.poll("total").value == 30


def test_a_reload_during_an_outage_and_to_another_upstream(lab, prometheus):
    other_fleet = lab.fleet()
    other_fleet.add("elsewhere", {"queue": 70})
    other = lab.prometheus(other_fleet)
    config = {"upstream": {"urls": [prometheus.url]}, "signals": [TOTAL]}
    freshet = lab.freshet(config=config)
    freshet.await_value("total", 30)

    prometheus.kill()
    reload(freshet, {**config, "signals": [TOTAL, signal("new", input="unread", absent="zero")]})
    eventually(lambda: TOOK_OVER in freshet.log)
    assert freshet.poll("total").value == 30
    assert is_refused(freshet.poll("new"))
    assert freshet.get("/-/ready").status == 200

    # The two fleets are never added together.
    reload(freshet, {**config, "upstream": {"urls": [other.url]}})
    eventually(
        lambda: freshet.poll("total"),
        lambda reading: reading.value == 70,
        meanwhile=lambda reading: reading.value == 30 or is_refused(reading),
    )
    freshet.await_value("sum(queue)", 70)


def test_requests_in_flight_outlast_a_reload_and_sigterm(lab, prometheus):
    with BadLink(prometheus) as link, ThreadPoolExecutor() as pool:
        config = {**PATIENT, "upstream": {"urls": [link.url]}, "signals": [TOTAL]}
        freshet = lab.freshet(config=config)
        freshet.await_value("total", 30)
        is_released = threading.Event()
        held = []

        def hold(handler, data):
            if "sum" in handler.path or "/labels" in handler.path:
                held.append(handler.path)
                is_released.wait(30)
            deliver(handler, data)

        link.carry = hold
        guarded = pool.submit(freshet.poll, "sum(queue)")
        raw = pool.submit(freshet.poll, "sum(queue)", prefix="/raw")
        amended = pool.submit(freshet.get, "/api/v1/labels")
        eventually(lambda: len(held) == 3)

        reload(freshet, {**config, "upstream": {"urls": [prometheus.url]}, "guard": {}})
        eventually(lambda: TOOK_OVER in freshet.log)
        with socket.create_connection((HOST, freshet.port), timeout=30) as idle:
            idle.sendall(b"HEAD /-/healthy HTTP/1.1\r\nHost: freshet\r\n\r\n")
            assert idle.recv(1000).startswith(b"HTTP/1.1 200")
            freshet.send_signal(SIGTERM)
            assert idle.recv(1) == b""
        with pytest.raises(ConnectionRefusedError):
            freshet.get("/-/ready")
        throughout(lambda: not any(each.done() for each in [guarded, raw, amended]), seconds=0.5)

        is_released.set()
        assert (guarded.result().value, raw.result().value) == (30, 30)
        assert "instance" in amended.result().json["data"]
        assert guarded.result().headers["Connection"] == "close"
        assert freshet.await_exit() == 0


class Sender:
    """Pushes pods with a `queue` of 1. Each later write raises some to 2 and adds as many."""

    PODS = 30_000
    CHANGED = 10

    def __init__(self, freshet):
        self.freshet = freshet
        self.accepted = self.attempted = self.PODS  # what the sum is with those writes
        self.may_fail = False
        assert writes.send(freshet, self.queues(0, self.PODS, 1)).status == 204

    @staticmethod
    def queues(first, count, value):
        # The 2 comes after the 1, and even when rounded up is not in the future.
        samples = writes.samples({time.time() - (1 if value == 1 else 0.01): value})
        pods = range(first, first + count)
        return [writes.labels("queue", job="app", pod=str(pod)) + samples for pod in pods]

    def scrape(self):
        """Shows freshet the interval, without which it waits for a minute."""
        ups = writes.samples({int(time.time()) - age: 1 for age in (3, 2, 1, 0)})
        assert writes.send(self.freshet, [writes.labels("up", job="app") + ups]).status == 204

    def write(self):
        first = (self.accepted - self.PODS) // 2
        series = self.queues(first, self.CHANGED, 2)
        series += self.queues(self.PODS + first, self.CHANGED, 1)
        self.attempted += len(series)
        while (status := writes.send(self.freshet, series).status) != 204:
            assert status == 503
        self.accepted = self.attempted

    def write_until(self, is_over):
        try:
            while not is_over.is_set():
                self.write()
        except ConnectionError:
            if not self.may_fail:
                raise


def test_reloads_in_quick_succession_lose_no_pushed_sample(lab):
    freshet = lab.freshet(config={"remote_write": True}, signals=[TOTAL])
    sender = Sender(freshet)
    eventually(lambda: sender.scrape() or freshet.poll("total").value == Sender.PODS)

    def check_poll():
        least = sender.accepted
        reading = freshet.poll("total")
        assert reading.status == 200 and least <= reading.value <= sender.attempted, reading

    def has_taken_over(count):
        check_poll()
        log = freshet.log
        return log.count(TOOK_OVER) > count and log.rfind(TOOK_OVER) > log.rfind("reloaded")

    is_over = threading.Event()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(sender.write_until, is_over)
        try:
            for _ in range(4):
                count = freshet.log.count(TOOK_OVER)
                for _ in range(3):
                    freshet.send_signal(SIGHUP)
                    check_poll()
                eventually(lambda: has_taken_over(count))
                check_poll()

            sender.may_fail = True
            freshet.send_signal(SIGHUP)
            check_poll()
            freshet.send_signal(SIGTERM)
            assert freshet.await_exit() == 0
        finally:
            is_over.set()
        writing.result()
    assert sender.accepted > Sender.PODS
