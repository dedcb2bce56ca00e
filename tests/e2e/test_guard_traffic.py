"""What guarded queries ask of the upstream, and how their callers are kept apart."""

import http.client
import json
import time
from contextlib import ExitStack, closing

from guarding import SUM, guard, is_passed
from lab import eventually, keda_target, throughout
from workload import equal_pods, is_refused, signal

LOG_FORMAT = "log_format seen '$uri|$http_accept_encoding';"


def logging_front(lab, directives, http=""):
    return lab.nginx(f"access_log seen.log seen; {directives}", http=f"{LOG_FORMAT} {http}")


def requests_seen(front):
    """Each one's path and Accept-Encoding. nginx logs a request before it takes the next."""
    front.get("/seen")
    lines = (front.folder / "seen.log").read_text().splitlines()
    return [line.split("|") for line in lines if line.startswith("/api/")]


def ask_together(freshet, upstreams, requests):
    """All the (target, headers) are with freshet before the upstream answers any."""
    with ExitStack() as connections:
        waiting = []
        with ExitStack() as frozen:
            for upstream in upstreams:
                frozen.enter_context(upstream.frozen())
            for target, headers in requests:
                connection = http.client.HTTPConnection(freshet.address, timeout=30)
                waiting.append(connections.enter_context(closing(connection)))
                connection.request("GET", "/-/healthy")
                connection.getresponse().read()
                connection.request("GET", target, headers=headers)
            freshet.get("/-/healthy")
        bodies = [json.load(connection.getresponse()) for connection in waiting]
    return [float(body["data"]["result"][0]["value"][1]) for body in bodies]


def test_tenants_share_neither_values_nor_state(lab):
    first, second = lab.fleet(), lab.fleet()
    equal_pods(first, 2)
    second.add_all({"pod-0": {"queue": 1}, "pod-1": {"queue": 2}})
    upstreams = lab.prometheus(first), lab.prometheus(second)
    front = logging_front(
        lab,
        "location / { proxy_pass http://$store; }",
        f"""
        map $http_x_scope_orgid$http_authorization$http_x_team$arg_namespace $store {{
            ~first {upstreams[0].address};
            default {upstreams[1].address};
        }}
        """,
    )
    freshet = guard(lab, front, max_age="5s")
    upstreams[0].await_value(SUM, 20)
    upstreams[1].await_value(SUM, 3)

    def ways_to_name(tenant, target):
        names = ("X-Scope-OrgID", "Authorization", "X-Team")
        return [(target, {name: tenant}) for name in names] + [(f"{target}&namespace={tenant}", {})]

    def statuses(tenant):
        ways = ways_to_name(tenant, keda_target(SUM))
        return {freshet.request("GET", target, None, headers).status for target, headers in ways}

    for query in (SUM, "sum(queue offset 1ms)"):
        target = keda_target(query)
        requests = ways_to_name("first", target) + ways_to_name("second", target)
        assert ask_together(freshet, upstreams, requests) == [20] * 4 + [3] * 4

    first["pod-0"].is_failing = True
    eventually(lambda: (statuses("first"), statuses("second")), lambda each: each == ({503}, {200}))
    other = freshet.poll(SUM, headers={"Authorization": "second"})
    assert is_passed(other) and other.value == 3
    assert is_refused(freshet.poll(SUM, headers={"Authorization": "first"}))

    metrics = freshet.metrics()
    coverages = metrics.select("freshet_guard_coverage_ratio", query=SUM)
    assert sorted(sample.value for sample in coverages) == [0.5] * 4 + [1] * 4
    assert "first" not in repr(metrics) + freshet.log


def test_the_upstream_is_spared(lab, fleet):
    equal_pods(fleet)
    prometheus = lab.prometheus(fleet)
    front = logging_front(
        lab,
        f"limit_conn all 70; location / {{ proxy_pass {prometheus.url}; }}",
        "limit_conn_zone $server_port zone=all:1m;",
    )
    freshet = guard(lab, front)
    eventually(lambda: prometheus.poll("min(count_over_time(queue[1m]))").scaler_value > 2)
    freshet.await_value(SUM, 30)

    # No read is made between polls.
    before = requests_seen(front)
    throughout(lambda: requests_seen(front), lambda seen: seen == before, seconds=3)

    # Identical requests share a query and a look, whatever their trace.
    target = keda_target(SUM)
    requests = [(target, {"Traceparent": str(n), "Accept-Encoding": "gzip"}) for n in range(20)]
    assert ask_together(freshet, [prometheus], requests) == [30] * 20
    shared = requests_seen(front)[len(before):]
    assert [path for path, _ in shared].count("/api/v1/query") == 1
    assert 1 <= [path for path, _ in shared].count("/api/v1/read") <= 2
    assert not any("gzip" in encoding for _, encoding in shared)
    assert "Content-Encoding" not in freshet.poll(SUM).headers

    # nginx would turn away more than 70 at once.
    requests = [(keda_target(f"{SUM} + {n}"), {}) for n in range(100)]
    assert ask_together(freshet, [prometheus], requests) == list(range(30, 130))


def test_a_hung_upstream_gives_504_while_signals_are_answered(lab, fleet):
    equal_pods(fleet)
    prometheus = lab.prometheus(fleet)
    freshet = lab.freshet(prometheus, signals=[signal(max_age="1m")])
    freshet.await_value("total", 30)
    freshet.await_value(SUM, 30)

    def seconds_to_504():
        began = time.monotonic()
        reading = freshet.poll(SUM)
        assert reading.status == 504 and reading.error
        return time.monotonic() - began

    with prometheus.frozen(), closing(http.client.HTTPConnection(freshet.address)) as waiting:
        waiting.request("GET", f"{keda_target(SUM)}&timeout=50s")
        # The best of several, since this machine may be what is late.
        eventually(seconds_to_504, lambda seconds: 2 < seconds <= 2.5, timeout=30)
        assert freshet.poll("total").value == 30
    assert "refusal started" in freshet.log
    assert is_passed(freshet.await_value(SUM, 30))
