"""Declared signals over a real Prometheus, polled as KEDA polls."""

import time
from functools import partial

import pytest

from lab import eventually, throughout
from workload import equal_pods, is_refused, signal


@pytest.fixture
def serve(lab, fleet):
    """Starts both servers with one signal, and waits for it to have a value."""

    def serve(value, interval=1, **settings):
        prometheus = lab.prometheus(fleet, interval=interval)
        freshet = lab.freshet(prometheus, signals=[signal(**settings)])
        freshet.await_value("total", value)
        return prometheus, freshet, partial(freshet.poll, "total")

    return serve


def test_each_aggregation_of_unequal_pools(lab, fleet):
    fleet.add("a", {"queue": 60, "replicas": 2}, pool="a")
    fleet.add("b", {"queue": 90, "replicas": 1}, pool="b")
    expected = {"sum": 150, "weighted_sum": 210, "avg": 70, "max": 90, "min": 60, "count": 2}
    signals = [
        signal(
            f"pool_{aggregation}",
            aggregation=aggregation,
            backend=["pool"],
            **({"weight": "replicas"} if aggregation in ("weighted_sum", "avg") else {}),
        )
        for aggregation in expected
    ]
    freshet = lab.freshet(lab.prometheus(fleet), signals=signals)

    eventually(
        lambda: {each: freshet.poll(f"pool_{each}").value for each in expected},
        lambda values: values == expected,
    )


def test_groups_are_chosen_with_matchers(lab, fleet):
    fleet.add("a", {'queue{model="x"}': 1, 'queue{model="y"}': 20})
    fleet.add("b", {'queue{model="x"}': 2})
    freshet = lab.freshet(lab.prometheus(fleet), signals=[signal(by=["model"])])

    reading = freshet.await_value('total{model="x"}', 3)
    assert reading.elements[0]["metric"] == {"__name__": "total", "model": "x"}
    assert reading.backends == {"fresh": 2, "held": 0, "missing": 0}
    assert freshet.poll("total").values_by("model") == {"x": 3, "y": 20}
    assert freshet.poll('total{model!~"x|z"}').value == 20
    assert is_refused(freshet.poll('total{model="z"}'))
    posted = freshet.post("/api/v1/query", {"query": 'total{model="y"}'})
    assert posted.json["data"]["result"][0]["value"][1] == "20"


def test_origin_is_the_oldest_of_the_newest_samples(fleet, serve):
    equal_pods(fleet)
    prometheus, _, poll = serve(30, interval=2, max_age="8s")

    def both():
        oldest = prometheus.get("/api/v1/query", {"query": "min(timestamp(queue))"})
        return float(oldest.json["data"]["result"][0]["value"][1]), poll()

    # The two differ only between a scrape and freshet's reading of it.
    oldest, reading = eventually(both, lambda pair: pair[0] == pair[1].origin)
    assert reading.elements[0]["origin"] == oldest
    assert reading.elements[0]["value"][0] == oldest


def test_age_grows_between_scrapes(fleet, serve):
    equal_pods(fleet, 1)
    _, _, poll = serve(10, interval=2, max_age="8s")

    def timed_poll():
        before = time.time()
        reading = poll()
        now = reading.origin + reading.age
        assert before - 0.1 <= now <= time.time() + 0.1
        assert reading.elements[0]["age"] == reading.age
        time.sleep(0.2)
        return reading

    first, second = eventually(
        lambda: (timed_poll(), timed_poll()), lambda pair: pair[0].origin == pair[1].origin
    )
    assert second.age - first.age >= 0.19


def test_a_pod_that_fails_its_scrapes_leaves_the_sum_unchanged(fleet, serve):
    pods = equal_pods(fleet)
    prometheus, _, poll = serve(30)

    pods[0].is_failing = True
    estimate = eventually(
        poll, lambda now: now.backends.get("missing"), meanwhile=lambda now: now.value == 30
    )
    assert estimate.backends == {"fresh": 2, "held": 0, "missing": 1}
    assert estimate.warnings
    throughout(poll, lambda now: now.value == 30, seconds=2)
    assert prometheus.poll("sum(queue)").value == 20

    pods[0].set("queue", 15)
    pods[0].is_failing = False
    assert not eventually(poll, lambda now: now.value == 35).warnings


def test_missing_ignore_adds_nothing_for_a_silent_pod(fleet, serve):
    pods = equal_pods(fleet)
    _, _, poll = serve(30, missing="ignore")

    pods[0].is_failing = True
    reading = eventually(poll, lambda now: now.value == 20, meanwhile=lambda now: now.value == 30)
    assert reading.backends["missing"] == 1


def test_low_coverage_refuses_all_but_a_scale_up(fleet, serve):
    pods = equal_pods(fleet)
    _, _, poll = serve(30, min_coverage=0.9)

    pods[0].is_failing = True
    eventually(poll, is_refused, meanwhile=lambda now: now.value == 30)
    pods[1].set("queue", 100)
    assert eventually(poll, lambda now: now.status == 200).value >= 110


def test_all_pods_failing_is_held_then_refused_across_a_restart(fleet, serve):
    pods = equal_pods(fleet)
    prometheus, freshet, poll = serve(30, max_age="5s", ttl="2s", absent="zero")

    for pod in pods:
        pod.is_failing = True
    held = eventually(
        poll, lambda now: now.backends.get("held") == 3, meanwhile=lambda now: now.value == 30
    )
    assert held.value == 30
    refusal = eventually(poll, is_refused, meanwhile=lambda now: now.value == 30)
    assert "total" in refusal.error
    assert prometheus.poll("sum(queue)").scaler_value == 0

    throughout(poll, is_refused, seconds=4)  # longer than `ttl`
    freshet.restart()
    throughout(poll, is_refused, seconds=3)

    for pod in pods:
        pod.is_failing = False
    eventually(poll, lambda now: now.value == 30, meanwhile=is_refused)


def test_a_late_marker_takes_a_removed_pod_out_of_the_sum(fleet, serve):
    """The marker is written well after the time it bears, and nothing else can end the pod."""
    pods = equal_pods(fleet)
    _, _, poll = serve(30, max_age="5m")

    fleet.remove(pods[0])
    reading = eventually(poll, lambda now: now.value == 20, meanwhile=lambda now: now.value == 30)
    assert reading.backends == {"fresh": 2, "held": 0, "missing": 0}


def test_a_failing_pod_that_is_removed_is_no_longer_estimated(fleet, serve):
    pods = equal_pods(fleet)
    _, _, poll = serve(30)

    pods[0].is_failing = True
    eventually(poll, lambda now: now.backends.get("missing"))
    fleet.remove(pods[0])
    assert eventually(poll, lambda now: now.value == 20).backends["missing"] == 0


def test_a_pod_that_recovers_without_its_series_is_gone(fleet, serve):
    pods = equal_pods(fleet)
    _, _, poll = serve(30)

    pods[0].is_failing = True
    eventually(poll, lambda now: now.backends.get("missing"))
    pods[0].drop("queue")
    pods[0].is_failing = False
    eventually(poll, lambda now: now.value == 20, meanwhile=lambda now: now.value == 30)


def test_a_new_pod_joins_the_sum(fleet, serve):
    equal_pods(fleet)
    _, _, poll = serve(30)

    fleet.add("new", {"queue": 5})
    eventually(poll, lambda now: now.value == 35, meanwhile=lambda now: now.value == 30)


def test_a_value_that_is_not_a_number_is_left_out(fleet, serve):
    pods = equal_pods(fleet, 2)
    _, _, poll = serve(20)

    pods[0].set("queue", float("nan"))
    eventually(poll, lambda now: now.value == 10, meanwhile=lambda now: now.value == 20)
    pods[1].set("queue", float("nan"))
    eventually(poll, is_refused, meanwhile=lambda now: now.value == 10)


def test_an_exporter_whose_own_timestamp_stops_is_refused(fleet, serve):
    (pod,) = equal_pods(fleet, 1)
    pod.timestamp_lag = 0
    prometheus, _, poll = serve(10)

    pod.set("queue", 10, timestamp=time.time())
    eventually(poll, is_refused, meanwhile=lambda now: now.value == 10)
    assert prometheus.poll("sum(queue)").value == 10


def test_no_pods_is_refused_unless_absent_is_zero(lab, fleet):
    pods = equal_pods(fleet)
    fleet.add("unrelated")
    signals = [signal(), signal("scales_to_zero", absent="zero")]
    freshet = lab.freshet(lab.prometheus(fleet), signals=signals)
    freshet.await_value("scales_to_zero", 30)

    fleet.remove(*pods)
    freshet.await_value("scales_to_zero", 0)
    assert is_refused(freshet.poll("total"))


def test_absent_is_not_zero_while_prometheus_is_down(fleet, serve):
    fleet.add("unrelated")
    prometheus, freshet, poll = serve(0, absent="zero")

    prometheus.kill()
    killed = time.time()
    eventually(poll, is_refused, meanwhile=lambda now: now.value == 0 and now.origin <= killed)
    throughout(poll, is_refused, seconds=2)
    freshet.restart()
    throughout(poll, is_refused, seconds=2)

    prometheus.start()
    eventually(poll, lambda now: now.value == 0, meanwhile=is_refused)


@pytest.mark.parametrize("restarts_freshet", [False, True], ids=["running", "restarted"])
@pytest.mark.parametrize("loses_data", [False, True], ids=["with_data", "without_data"])
def test_no_answer_is_too_low_after_prometheus_crashes(fleet, serve, loses_data, restarts_freshet):
    # Many pods, so that their first scrapes are spread over the interval.
    equal_pods(fleet, 10)
    prometheus, freshet, poll = serve(100, absent="zero")

    def is_safe(reading):
        return is_refused(reading) or reading.value == 100

    prometheus.kill()
    throughout(poll, is_safe, seconds=1)
    if loses_data:
        prometheus.lose_data()
    started = time.time()
    prometheus.start()
    if restarts_freshet:
        freshet.restart()

    eventually(poll, lambda now: now.value == 100 and now.origin > started, meanwhile=is_safe)
    throughout(poll, is_safe, seconds=2)


def test_no_sample_of_a_slow_target_is_lost(fleet, serve):
    """A sample bears the time at which its scrape began, and is readable only when it ends."""
    (slow,) = equal_pods(fleet, 1)
    slow.delay = 1.5
    fleet.add("quick", {"queue": 10})
    _, _, poll = serve(20, interval=3, max_age="12s")

    for length in (11, 12):
        slow.set("queue", length)
        reading = eventually(
            poll,
            lambda now: now.value == 10 + length,
            meanwhile=lambda now: now.value == 9 + length,
        )
        assert reading.backends["fresh"] == 2


def test_external_labels_are_stripped(lab, fleet):
    fleet.add("a", {"queue": 1})
    fleet.add("b", {"queue": 20}, cluster="own")
    prometheus = lab.prometheus(fleet, external_labels={"cluster": "external", "replica": "0"})
    selectors = ['queue{cluster=""}', 'queue{cluster!="external"}', 'queue{cluster=~"own|other"}']
    signals = [signal(f"signal_{index}", input=each) for index, each in enumerate(selectors)]
    freshet = lab.freshet(prometheus, signals=[signal(by=["cluster", "replica"]), *signals])

    reading = eventually(lambda: freshet.poll("total"), lambda now: len(now.elements) == 2)
    assert reading.values_by("cluster") == {"": 1, "own": 20}
    assert not any("replica" in element["metric"] for element in reading.elements)
    # A poll asks about the last whole second, which may lie before a pod's first scrape.
    prometheus.await_value("sum(queue)", 21)
    for index, selector in enumerate(selectors):
        freshet.await_value(f"signal_{index}", prometheus.poll(f"sum({selector})").value)


def test_history_is_read_before_freshet_is_ready(lab, fleet):
    pods = equal_pods(fleet)
    prometheus = lab.prometheus(fleet)
    pods[0].await_scrapes(4)

    freshet = lab.freshet(prometheus, signals=[signal()])
    assert freshet.poll("total").value == 30


def test_a_signal_is_refused_before_the_first_read(lab, fleet):
    prometheus = lab.prometheus(fleet)
    prometheus.kill()
    freshet = lab.freshet(prometheus, signals=[signal(absent="zero")])

    assert is_refused(freshet.poll("total"))
    assert freshet.get("/-/healthy").status == 200


def test_bad_requests_get_an_error_in_prometheus_shape(fleet, serve):
    equal_pods(fleet)
    _, freshet, poll = serve(30)

    for parameters in [
        {},
        {"query": ""},
        {"query": "total{"},
        {"query": 'total{model=~"("}'},
        {"query": "total", "time": "yesterday"},
        {"query": "total", "timeout": "soon"},
        {"query": "total + queue"},
        {"query": "predict_linear(total[1m], 60)"},
    ]:
        for send in (freshet.get, freshet.post):
            reply = send("/api/v1/query", parameters)
            assert reply.status in (400, 422), parameters
            assert reply.error
    assert freshet.request("DELETE", "/api/v1/query?query=total").status == 405
    assert poll().value == 30
