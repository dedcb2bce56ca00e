"""What names no signal reaches a real Prometheus, and its answer comes back unchanged."""

import time

import pytest

from lab import eventually
from workload import equal_pods, signal


@pytest.fixture
def prometheus(lab, fleet):
    return lab.prometheus(fleet, flags=["--web.enable-admin-api", "--web.enable-lifecycle"])


def assert_same(ours, theirs):
    assert (ours.status, ours.body) == (theirs.status, theirs.body)
    assert ours.headers["Content-Type"] == theirs.headers["Content-Type"]


def settled_time(prometheus):
    """A time at which all three pods have been scraped, and before which no sample will come."""
    prometheus.await_value("sum(queue)", 30)
    moment = int(time.time())
    eventually(lambda: prometheus.poll("min(timestamp(queue))").value, lambda new: new > moment)
    return moment


@pytest.mark.parametrize("prefix", ["", "/raw"], ids=["guarded", "raw"])
def test_answers_are_the_same_byte_for_byte(lab, fleet, prometheus, prefix):
    pods = equal_pods(fleet)
    for index in range(2000):
        pods[0].set(f'wide{{index="{index}",text="é \\" & + %"}}', index / 10)
    freshet = lab.freshet(prometheus)
    at = settled_time(prometheus)
    span = {"start": at - 30, "end": at}

    for query in ["sum(queue)", "queue", "queue[5s]", "nothing", "1 + 1", '"é & +"', "wide"]:
        theirs = prometheus.poll(query, at=at)
        assert theirs.status == 200
        assert_same(freshet.poll(query, at=at, prefix=prefix), theirs)

    for path, parameters, methods in [
        ("query", {"query": 'wide{text="é \\" & + %"}', "time": at}, ["get", "post"]),
        ("query_range", {"query": "sum(queue)", "step": 1, **span}, ["get", "post"]),
        ("series", {"match[]": ["queue", "up"], **span}, ["get", "post"]),
        ("labels", {}, ["get", "post"]),
        ("query_exemplars", {"query": "queue", **span}, ["get", "post"]),
        ("format_query", {"query": "sum( queue )"}, ["get", "post"]),
        ("label/instance/values", {}, ["get"]),
        ("label/__name__/values", {}, ["get"]),
        ("metadata", {}, ["get"]),
        ("rules", {}, ["get"]),
        ("status/buildinfo", {}, ["get"]),
    ]:
        for method in methods:
            theirs = getattr(prometheus, method)(f"/api/v1/{path}", parameters)
            assert theirs.status == 200
            assert_same(getattr(freshet, method)(f"{prefix}/api/v1/{path}", parameters), theirs)


@pytest.mark.parametrize("prefix", ["", "/raw"], ids=["guarded", "raw"])
def test_errors_are_the_same_byte_for_byte(lab, prometheus, prefix):
    freshet = lab.freshet(prometheus)

    for path, parameters in [
        ("query", {"query": "sum("}),
        ("query", {"query": "no_such_function(queue)"}),
        ("query", {"query": "queue", "time": "yesterday"}),
        ("query", {"query": 'label_replace(vector(1), "a", "b", "c", "(")'}),
        ("query_range", {"query": "queue", "start": 2, "end": 1, "step": 1}),
        ("series", {}),
    ]:
        theirs = prometheus.get(f"/api/v1/{path}", parameters)
        assert theirs.status in (400, 422)
        assert_same(freshet.get(f"{prefix}/api/v1/{path}", parameters), theirs)


def test_raw_answers_nothing_itself(lab, fleet, prometheus):
    equal_pods(fleet)
    freshet = lab.freshet(prometheus, signals=[signal()])
    freshet.await_value("total", 30)

    reading = freshet.poll("total", prefix="/raw")
    assert (reading.status, reading.elements) == (200, [])
    assert freshet.poll("sum(queue)", prefix="/raw").origin is None


def test_admin_lifecycle_and_configuration_paths_are_not_reachable(lab, prometheus):
    freshet = lab.freshet(prometheus)
    assert prometheus.get("/api/v1/status/config").status == 200

    for prefix in ("", "/raw"):
        for method, path in [
            ("POST", "/api/v1/admin/tsdb/delete_series?match[]=queue"),
            ("POST", "/api/v1/admin/tsdb/snapshot"),
            ("POST", "/-/quit"),
            ("GET", "/api/v1/status/config"),
            ("GET", "/api/v1/status/flags"),
            ("GET", "/api/v1/targets"),
            ("GET", "/debug/pprof/"),
            ("GET", "/federate"),
            ("GET", "/api/v1/query/../status/config"),
            ("GET", "/api/v1/label/../status/config?/values"),
        ]:
            assert freshet.request(method, prefix + path).status == 404, path
    assert prometheus.get("/-/ready").status == 200


def test_an_unreachable_upstream_gives_502_until_it_is_back(lab, prometheus):
    freshet = lab.freshet(prometheus)
    assert freshet.poll("vector(1)").value == 1

    prometheus.kill()
    for reply in (freshet.poll("vector(1)"), freshet.get("/raw/api/v1/labels")):
        assert reply.status == 502
        assert reply.error
    assert freshet.get("/-/ready").status == 200

    prometheus.start()
    freshet.await_value("vector(1)", 1)


def test_a_stalled_upstream_gives_504(lab, prometheus):
    freshet = lab.freshet(prometheus)

    with prometheus.frozen():
        began = time.monotonic()
        reading = freshet.poll("vector(1)")
        assert reading.status == 504
        assert reading.error
        assert time.monotonic() - began > 2
        assert freshet.get("/-/healthy").status == 200
    freshet.await_value("vector(1)", 1)


def test_a_request_can_ask_for_a_longer_deadline(lab, prometheus):
    freshet = lab.freshet(prometheus)

    with prometheus.frozen():
        began = time.monotonic()
        assert freshet.get("/api/v1/query", {"query": "vector(1)", "timeout": "5s"}).status == 504
        assert time.monotonic() - began > 4
