"""The lab does to real servers what the other tests rely on."""

import time

import pytest

from lab import eventually, throughout


def test_prometheus_sees_every_kind_of_series(lab, fleet):
    pod = fleet.add("a", {'queue{model="m"}': 7}, pool="p")
    pod.count("requests_total", 10)
    pod.observe("latency", {0.1: 5, 1: 5})
    stamp = int(time.time())
    pod.set("stamped", 1, timestamp=stamp)
    prometheus = lab.prometheus(fleet)

    prometheus.await_value('queue{model="m",pool="p",instance="a",job="pods"}', 7)
    prometheus.await_value("timestamp(stamped)", stamp)
    for query, value in [
        ("irate(requests_total[1m])", 10),
        ("histogram_quantile(0.75, irate(latency_bucket[1m]))", 0.55),
    ]:
        eventually(lambda: prometheus.poll(query).value, lambda v: v == pytest.approx(value, 0.05))


def test_pods_fail_stall_and_leave(lab, fleet):
    failing, slow, leaving = fleet.add_all({name: {"queue": 1} for name in "abc"})
    prometheus = lab.prometheus(fleet)
    prometheus.await_value("sum(up)", 3)

    failing.is_failing = True
    slow.delay = 2
    fleet.remove(leaving)
    fleet.add("d")
    eventually(
        lambda: prometheus.poll("up").values_by("instance"),
        lambda up: up == {"a": 0, "b": 0, "d": 1},
    )
    assert prometheus.poll("sum(queue)").scaler_value == 0


def test_prometheus_restarts_with_or_without_its_data(lab, fleet):
    pod = fleet.add("a", {"queue": 7})
    prometheus = lab.prometheus(fleet)
    prometheus.await_value("queue", 7)
    pod.drop("queue")

    prometheus.kill()
    prometheus.start()
    assert prometheus.poll("last_over_time(queue[5m])").value == 7
    prometheus.kill()
    prometheus.lose_data()
    prometheus.start()
    assert prometheus.poll("last_over_time(queue[5m])").elements == []


def test_agents_write_to_victoria_metrics_behind_nginx(lab, fleet):
    fleet.add("a", {"queue": 7})
    victoria = lab.victoria_metrics(flags=["-search.latencyOffset=1s"])
    nginx = lab.nginx(f"location / {{ proxy_pass {victoria.url}; }}")
    url = f"{nginx.url}/api/v1/write"
    lab.vmagent(fleet, write_url=url, flags=["-remoteWrite.label=sender=vmagent"])
    lab.prometheus(
        fleet,
        is_agent=True,
        external_labels={"sender": "agent"},
        config={"remote_write": [{"url": url, "queue_config": {"batch_send_deadline": "100ms"}}]},
    )
    eventually(
        lambda: nginx.poll("queue").values_by("sender"),
        lambda values: values == {"vmagent": 7, "agent": 7},
    )
    assert victoria.metrics().value("vm_rows_inserted_total", type="promremotewrite") > 0


def test_waiting_can_fail():
    with pytest.raises(AssertionError, match="still: 0"):
        eventually(lambda: 0, timeout=0.2)
    with pytest.raises(AssertionError, match="while waiting: 1"):
        eventually(lambda: 1, lambda n: n == 2, meanwhile=lambda n: n == 0)
    with pytest.raises(AssertionError):
        throughout(iter([1, 0]).__next__, seconds=30)
