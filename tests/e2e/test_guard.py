"""The guard on unchanged queries, while real scrapes fail and recover."""

import subprocess
import time

import pytest

from guarding import SUM, await_scrapes, coverage, guard, is_held, is_passed
from lab import eventually, find_program, throughout
from workload import equal_pods, is_refused

RECEIVER = ["--web.enable-remote-write-receiver"]


def never_below(value):
    return lambda reading: is_refused(reading) or reading.scaler_value >= value


@pytest.mark.parametrize("protocol", ["remote_read", "query"])
def test_one_of_two_pods_lost(lab, fleet, protocol):
    lost, survivor = equal_pods(fleet, 2)
    prometheus = lab.prometheus(fleet, external_labels={"cluster": "a"})
    config = {"query_timeout": "25s", "upstream": {"urls": [prometheus.url], "protocol": protocol}}
    freshet = lab.freshet(config=config)
    assert is_passed(freshet.await_value(SUM, 20))
    lost.await_scrapes(3)

    lost.is_failing = True
    held = eventually(lambda: freshet.poll(SUM), is_held, meanwhile=lambda each: each.value == 20)
    last_sample = prometheus.poll('queue{instance="pod-0"}[1m]').elements[0]["values"][-1][0]
    assert held.value == 20
    assert held.origin == held.elements[0]["value"][0] == held.elements[0]["origin"]
    assert last_sample - 10 < held.origin <= last_sample

    refusal = eventually(lambda: freshet.poll(SUM), is_refused, meanwhile=never_below(20))
    assert time.time() > last_sample + 15
    assert "queue" in refusal.error and "signal" in refusal.error
    assert coverage(refusal) == 0.5
    assert freshet.poll(SUM, prefix="/raw").value == 10
    assert freshet.poll('queue or label_replace(queue, "copy", "1", "", "")').status == 200

    survivor.set("queue", 19)
    freshet.restart()
    eventually(lambda: freshet.poll(SUM, prefix="/raw").value == 19)
    assert is_refused(freshet.poll(SUM))

    survivor.set("queue", 21)
    at = await_scrapes(prometheus, "queue == 21")
    higher = freshet.poll(SUM, at=at)
    assert higher.body == prometheus.poll(SUM, at=at).body
    assert coverage(higher) == 0.5


def test_victoria_metrics_is_guarded_as_of_the_time_that_it_answers_for(lab, fleet):
    lost, _ = equal_pods(fleet, 2)
    victoria = lab.victoria_metrics(fleet, flags=["-search.latencyOffset=5s"])
    freshet = guard(lab, victoria, max_age="8s")
    assert freshet.await_value(SUM, 20).age >= 4

    lost.is_failing = True
    held = eventually(lambda: freshet.poll(SUM), is_held, meanwhile=lambda each: each.value == 20)
    assert held.value == 20
    eventually(lambda: freshet.poll(SUM), is_refused, meanwhile=never_below(20))
    lost.is_failing = False
    assert eventually(lambda: freshet.poll(SUM), is_passed, meanwhile=never_below(20)).value == 20


def test_refusals_are_logged_and_measured_and_end_after_the_ttl(lab, fleet):
    lost, _ = equal_pods(fleet, 2)
    freshet = guard(lab, lab.prometheus(fleet), max_age="6s", ttl="6s")
    query = 'sum(queue{instance!="\\"é\\\\"})\n# a comment'
    freshet.await_value(query, 20)

    lost.is_failing = True
    eventually(lambda: freshet.poll(query), is_refused, meanwhile=never_below(20))
    metrics = freshet.metrics()
    assert metrics.value("freshet_guard_coverage_ratio", query=query) == 0.5
    assert metrics.value("freshet_guard_age_seconds", query=query) is None
    for outcome in ("passed", "held", "refused"):
        assert metrics.value("freshet_guard_answers_total", query=query, outcome=outcome) >= 1
    check = [find_program("promtool"), "check", "metrics"]
    subprocess.run(check, input=metrics.text.encode(), check=True)

    whole = eventually(lambda: freshet.poll(query), is_passed, meanwhile=is_refused)
    assert (whole.value, coverage(whole)) == (10, 1)
    assert freshet.metrics().value("freshet_guard_age_seconds", query=query) >= 0
    started, ended = (line for line in freshet.log.splitlines() if "refusal" in line)
    assert "refusal started" in started and "queue" in started and "missing" in started
    assert "refusal ended" in ended and "queue" in ended


def test_a_frozen_exporter_is_refused_until_it_thaws(lab, fleet):
    pod = fleet.add("a", {"queue": 10})
    pod.timestamp_lag = 0
    prometheus = lab.prometheus(fleet)
    freshet = guard(lab, prometheus, max_age="5s")
    freshet.await_value(SUM, 10)

    pod.set("queue", 10, timestamp=time.time())
    eventually(lambda: freshet.poll(SUM), is_refused, meanwhile=never_below(10))
    assert prometheus.poll(SUM).value == 10
    assert prometheus.poll("up").value == 1

    pod.set("queue", 7)
    freshet.await_value(SUM, 7)


def test_a_dead_remote_write_sender_is_refused(lab, fleet):
    equal_pods(fleet)
    prometheus = lab.prometheus(flags=RECEIVER)
    write = {"url": f"{prometheus.url}/api/v1/write", "queue_config": {"batch_send_deadline": "1s"}}
    sender = lab.prometheus(fleet, config={"remote_write": [write]}, is_agent=True)
    freshet = guard(lab, prometheus, max_age="6s")
    freshet.await_value(SUM, 30)

    sender.kill()
    eventually(lambda: freshet.poll(SUM), is_refused, meanwhile=never_below(30))
    assert prometheus.poll(SUM).value == 30
    freshet.restart()
    assert is_refused(freshet.poll(SUM))


def test_an_upstream_that_lost_its_disk_is_refused_until_it_is_whole(lab, fleet):
    for pod in equal_pods(fleet):
        pod.count("requests", 10)
    prometheus = lab.prometheus(fleet)
    freshet = guard(lab, prometheus)
    least = {SUM: 30, f"{SUM} or vector(0)": 30, "sum(rate(requests[10s])) or vector(0)": 20}
    eventually(lambda: prometheus.poll("sum(rate(requests[10s]))").scaler_value > 29)
    for query, value in least.items():
        assert freshet.poll(query).value >= value

    prometheus.kill()
    prometheus.lose_data()
    fleet["pod-1"].is_failing = fleet["pod-2"].is_failing = True
    prometheus.start()
    for query in least:
        assert is_refused(freshet.poll(query))
    await_scrapes(prometheus, "queue")
    for query in least:
        assert is_refused(freshet.poll(query))

    fleet["pod-1"].is_failing = fleet["pod-2"].is_failing = False
    for query, value in least.items():
        reading = eventually(lambda: freshet.poll(query), is_passed, meanwhile=is_refused)
        assert reading.value >= value


def test_a_rollout_and_a_scale_to_zero_are_never_refused(lab, fleet):
    old = equal_pods(fleet, 10)
    prometheus = lab.prometheus(fleet)
    # Discovery by file takes as long as five of these scrapes.
    freshet = guard(lab, prometheus, max_age="30s")
    freshet.await_value(SUM, 100)

    def await_settled(value, least):
        def is_settled(reading):
            return is_passed(reading) and reading.scaler_value == value

        eventually(
            lambda: freshet.poll(SUM),
            is_settled,
            meanwhile=lambda reading: reading.status == 200 and reading.scaler_value >= least,
        )

    new = fleet.add_all({f"new-{index}": {"queue": 11} for index in range(10)})
    await_settled(210, least=100)
    for pod in old:
        pod.is_failing = True
    eventually(lambda: freshet.poll(SUM), is_held)
    fleet.remove(*old)
    await_settled(110, least=110)
    fleet.remove(*new[2:])
    await_settled(22, least=22)
    fleet.remove(*new[:2])
    await_settled(0, least=0)
    freshet.restart()
    throughout(lambda: freshet.poll(SUM), lambda each: each.scaler_value == 0, seconds=1)


def test_an_exporter_whose_timestamps_are_always_two_minutes_old(lab, fleet):
    pod = fleet.add("a", {"queue": 10})
    pod.timestamp_lag = 120
    freshet = guard(lab, lab.prometheus(fleet), max_age="6s")

    eventually(lambda: freshet.poll(SUM), lambda each: each.value == 10, meanwhile=is_passed)
    freshet.restart()
    readings = throughout(lambda: freshet.poll(SUM), is_passed, seconds=9)
    assert all(reading.value == 10 and reading.age >= 120 for reading in readings)

    pod.set("queue", 10, timestamp=time.time() - 120)
    eventually(lambda: freshet.poll(SUM), is_refused)


def test_a_failed_look_passes_unless_the_answer_is_in_doubt(lab, fleet):
    pods = equal_pods(fleet, 2)
    prometheus = lab.prometheus(fleet)
    front = lab.nginx(
        f"""
        location /api/v1/read {{
            if (-f $document_root/broken) {{ return 500; }}
            proxy_pass {prometheus.url};
        }}
        location / {{
            if ($arg_query = lie) {{ return 200 '{{"status":"error","error":"no"}}'; }}
            proxy_pass {prometheus.url};
        }}
        root .;
        """
    )
    freshet = guard(lab, front)
    freshet.await_value(SUM, 20)
    assert freshet.poll("lie").status == 502

    (front.folder / "broken").touch()
    pods[0].set("queue", 5)
    blind = freshet.await_value(SUM, 15)
    assert blind.headers["Freshet-Guard"] == "off; its series could not be read"
    assert blind.origin is None

    for pod in pods:
        pod.is_failing = True
    refusal = eventually(lambda: freshet.poll(SUM), is_refused, meanwhile=never_below(5))
    assert "could not be checked" in refusal.error
