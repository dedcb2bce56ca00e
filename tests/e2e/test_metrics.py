"""/metrics: the derived series, their companions, and what is in memory."""

import subprocess

from lab import eventually, find_program
from workload import equal_pods, signal

AWKWARD_MODEL = 'é "quoted" \\ new\nline'
AWKWARD_QUEUE = r'queue{model="é \"quoted\" \\ new\nline"}'


def await_metric(freshet, name, value, **labels):
    return eventually(freshet.metrics, lambda metrics: metrics.value(name, **labels) == value)


def test_a_group_has_a_value_and_companions(lab, fleet):
    fleet.add_all({name: {'queue{model="x"}': 10} for name in "ab"})
    freshet = lab.freshet(lab.prometheus(fleet), signals=[signal(by=["model"])])

    metrics = await_metric(freshet, "total", 20, model="x")
    group = {"signal": "total", "model": "x"}
    assert metrics.value("freshet_signal_ok", **group) == 1
    assert metrics.value("freshet_signal_backends", state="fresh", **group) == 2
    assert 0 <= metrics.value("freshet_signal_age_seconds", **group) <= 4
    assert all(sample.timestamp is None for sample in metrics.samples)
    eventually(
        lambda: (
            freshet.metrics().value("freshet_signal_origin_timestamp_seconds", **group),
            freshet.poll("total").origin,
        ),
        lambda origins: origins[0] == origins[1],
    )


def test_a_refused_group_has_no_value(lab, fleet):
    failing = fleet.add("a", {'queue{model="x"}': 1})
    fleet.add("b", {'queue{model="y"}': 2})
    freshet = lab.freshet(lab.prometheus(fleet), signals=[signal(by=["model"])])
    await_metric(freshet, "total", 1, model="x")

    failing.is_failing = True
    metrics = await_metric(freshet, "freshet_signal_ok", 0, model="x")
    assert metrics.value("total", model="x") is None
    assert metrics.value("freshet_signal_backends", model="x", state="missing") == 1
    assert metrics.value("total", model="y") == 2


def test_a_departed_label_set_is_forgotten_after_ttl(lab, fleet):
    fleet.add("a", {'queue{model="x"}': 1})
    leaving = fleet.add("b", {'queue{model="y"}': 2})
    freshet = lab.freshet(lab.prometheus(fleet), signals=[signal(by=["model"], ttl="3s")])
    await_metric(freshet, "total", 2, model="y")
    await_metric(freshet, "freshet_series", 4)  # `queue` and `up` of each pod

    fleet.remove(leaving)
    metrics = eventually(
        freshet.metrics,
        lambda now: now.value("freshet_series") == 2 and 'model="y"' not in now.text,
    )
    assert metrics.value("total", model="x") == 1


def test_overlapping_selectors_share_one_copy_of_each_series(lab, fleet):
    equal_pods(fleet)
    signals = [
        signal(),
        signal("largest", aggregation="max"),
        signal("some", input='queue{instance=~"pod-[01]"}'),
    ]
    freshet = lab.freshet(lab.prometheus(fleet), signals=signals)

    for name, value in [("total", 30), ("largest", 10), ("some", 20)]:
        freshet.await_value(name, value)
    assert freshet.metrics().value("freshet_series") == 6  # `queue` and `up` of each pod


def test_prometheus_scrapes_the_derived_series(lab, fleet):
    fleet.add_all({name: {AWKWARD_QUEUE: 10} for name in "ab"})
    prometheus = lab.prometheus(fleet)
    freshet = lab.freshet(prometheus, signals=[signal(by=["model"])])
    job = {"job_name": "freshet", "static_configs": [{"targets": [freshet.address]}]}
    monitor = lab.prometheus(config={"scrape_configs": [job]})

    assert monitor.await_value("total", 20).values_by("model") == {AWKWARD_MODEL: 20}
    monitor.await_value('freshet_signal_ok{signal="total"}', 1)


def test_promtool_finds_nothing_to_criticize(lab, fleet):
    fleet.add("a", {AWKWARD_QUEUE: 10})
    signals = [signal("llm_queue", by=["model"]), signal("unknown_queue", input="nothing")]
    freshet = lab.freshet(lab.prometheus(fleet), signals=signals)
    freshet.await_value("llm_queue", 10)
    assert freshet.poll("sum(queue)").value == 10

    reply = freshet.get("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    check = subprocess.run(
        [find_program("promtool"), "check", "metrics"], input=reply.body, capture_output=True
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, b"")
