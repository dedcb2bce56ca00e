"""Windows, panic, rates and readiness while the load and the fleet change."""

import time

import pytest

from lab import eventually, throughout
from workload import equal_pods, is_refused, signal


def past(freshet, query, start, end):
    """Its values at every half second."""
    parameters = {"query": query, "start": start, "end": end, "step": 0.5}
    (series,) = freshet.get("/api/v1/query_range", parameters).json["data"]["result"]
    return [float(value) for _, value in series["values"]]


def assert_same_past(first, second, query, start):
    """Once both have read up to now. They add up their backends in different orders."""
    end = time.time()
    eventually(
        lambda: [past(freshet, query, start, end) for freshet in (first, second)],
        lambda both: both[0] == pytest.approx(both[1], rel=1e-12),
    )


def test_a_burst_is_held_in_panic_by_an_old_process_and_a_new_one(lab, fleet):
    window = 16
    pods = equal_pods(fleet, 10)
    steady = {"max_age": "30s", "window": f"{window}s"}
    signals = [
        signal("smooth", **steady),
        signal("wanted", replicas={"target": 10, "panic_window": "2s"}, **steady),
    ]
    # Longer than a bucket, so that each bucket lacks the samples of some pods.
    prometheus = lab.prometheus(fleet, interval=3)
    first = lab.freshet(prometheus, signals=signals)
    assert eventually(lambda: first.poll("smooth").value) == 100
    throughout(lambda: first.poll("smooth").value, lambda value: value == 100, seconds=4)
    assert first.poll("wanted").value == 10

    burst_at = time.time()
    for pod in pods:
        pod.set("queue", 100)
    first.await_value("wanted", 100)
    assert first.poll("smooth").value < 1000
    for pod in pods:
        pod.set("queue", 10)

    second = lab.freshet(prometheus, signals=signals)
    assert eventually(lambda: second.poll("wanted").value) == 100
    for freshet in (first, second):
        freshet.await_value("wanted", 10)

    for query in ("smooth", "wanted"):
        assert_same_past(first, second, query, burst_at)
    values = past(first, "wanted", burst_at, time.time())
    rise, length = values.index(100), values.count(100)
    assert values[: rise + length] == sorted(values[: rise + length])
    assert length * 0.5 >= window


def is_steady(reading):
    return reading.value == pytest.approx(100, rel=0.1)


def serve_steadily(lab, fleet, span):
    """Starts five pods that count 100 a second in all, and returns when that has been seen."""
    for pod in fleet.add_all({f"pod-{index}": {} for index in range(5)}):
        pod.count('served{run="1"}', 20)
    signals = [signal("flow", input=f"rate(served[{span}s])", max_age="8s")]
    prometheus = lab.prometheus(fleet)
    freshet = lab.freshet(prometheus, signals=signals)
    eventually(lambda: freshet.poll("flow"), is_steady)
    return prometheus, freshet, signals


def test_a_summed_rate_rides_out_a_rolling_restart(lab, fleet):
    prometheus, first, signals = serve_steadily(lab, fleet, span=40)
    throughout(lambda: first.poll("flow"), is_steady, seconds=10)

    began = time.time()
    # A restart is one series ending and another starting from 0.
    for pod in fleet:
        pod.count('served{run="2"}', 20)
        pod.drop('served{run="1"}')
        throughout(lambda: first.poll("flow"), is_steady, seconds=3)
    second = lab.freshet(prometheus, signals=signals)
    eventually(lambda: second.poll("flow"), is_steady, meanwhile=is_refused)
    assert_same_past(first, second, "flow", began)


def test_a_summed_rate_is_right_or_refused_around_an_outage_longer_than_its_range(lab, fleet):
    def is_safe(reading):
        return is_steady(reading) or is_refused(reading)

    prometheus, first, signals = serve_steadily(lab, fleet, span=10)
    prometheus.kill()
    throughout(lambda: first.poll("flow"), is_safe, seconds=11)
    assert is_refused(first.poll("flow"))

    prometheus.start()
    both = (first, lab.freshet(prometheus, signals=signals))

    def poll_both():
        return [freshet.poll("flow") for freshet in both]

    eventually(
        poll_both,
        lambda now: all(map(is_steady, now)),
        meanwhile=lambda now: all(map(is_safe, now)),
    )
    throughout(poll_both, lambda now: all(map(is_safe, now)), seconds=10)


def test_readiness_leaves_out_a_loading_pod_and_outlives_its_exporter(lab, fleet):
    for name, load in {"a": 80, "b": 80, "loading": 0, "unlisted": 0}.items():
        fleet.add(name, {"queue": load}, pod=name)
    readiness = {'ready{pod="a"}': 1, 'ready{pod="b"}': 1, 'ready{pod="loading"}': 0}
    observers = lab.fleet("kube-state-metrics")
    observer = observers.add("old", readiness)
    prometheus = lab.prometheus(fleet, observers)
    settings = {"backend": ["pod"], "ready": "ready", "absent": "zero", "max_age": "15s"}
    freshet = lab.freshet(prometheus, signals=[signal("mean", aggregation="avg", **settings)])
    freshet.await_value("mean", 80)
    prometheus.await_value("avg(queue)", 40)

    observers.remove(observer)
    eventually(lambda: freshet.poll("mean"), is_refused, meanwhile=lambda now: now.value == 80)
    observers.add("new", readiness)
    eventually(lambda: freshet.poll("mean"), lambda now: now.value == 80, meanwhile=is_refused)
