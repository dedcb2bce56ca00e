"""KEDA's external scaler, called by Google's gRPC library."""

import re
import signal as signals
from contextlib import ExitStack, closing
from dataclasses import asdict

import pytest

from lab import eventually, throughout
from lab.certificates import Authority
from lab.scaler import Scaler, ScalerError, grpc_flags
from workload import equal_pods, signal

EVALUATIONS = "freshet_stream_evaluations_total"
GUARD = {"guard": {"max_age": "4s"}}


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda *arguments, **keywords: stack.enter_context(
            closing(Scaler(*arguments, **keywords))
        )


def failure(call, *arguments, **metadata):
    with pytest.raises(ScalerError) as caught:
        call(*arguments, **metadata)
    return str(caught.value)


def is_silent(stream):
    """Until its deadline. It must never say "not active"."""
    try:
        assert next(stream)
    except ScalerError as error:
        return error.status == "DEADLINE_EXCEEDED"
    return False


def await_outcome(scaler, query, wanted):
    eventually(lambda: scaler.outcome(query), lambda outcome: outcome == wanted)


def await_open_calls(freshet, count):
    eventually(lambda: freshet.metrics().value("freshet_grpc_streams"), lambda n: n == count)


def test_calls_give_one_true_number_or_a_status(lab, fleet, connect):
    equal_pods(fleet)
    freshet = lab.freshet(
        lab.prometheus(fleet),
        signals=[signal(max_age="15s"), signal("each", by=["instance"], max_age="15s")],
        flags=[*grpc_flags(), "--log-level", "debug"],
    )
    scaler = connect(freshet)
    for query in ("total", "sum(queue)", "scalar(sum(queue))", "scalar(total)"):
        await_outcome(scaler, query, 30)
        assert scaler.is_active(query=query, activationThreshold="29.5")
        assert not scaler.is_active(query=query, activationThreshold="30")
    assert not scaler.is_active(query="total * 0")

    spec = scaler.metric_spec(query="total", threshold=" 2.5", enableTLS="false", unsafeSsl="false")
    assert (spec.metricName, spec.targetSize, spec.targetSizeFloat) == ("freshet", 3, 2.5)
    metric = scaler.metric("asked-for", query="total / 100")
    assert (metric.metricName, metric.metricValue, metric.metricValueFloat) == ("asked-for", 1, 0.3)

    for query, expected in {
        "total > 100": "UNAVAILABLE: .*empty",
        "sum(nothing)": "UNAVAILABLE: .*empty",
        "total * 0 / 0": "UNAVAILABLE: .*NaN",
        "sum(queue) * 0 / 0": "UNAVAILABLE: .*NaN",
        "sum(queue) / 0": "UNAVAILABLE: .*infinite",
        "each": "INVALID_ARGUMENT: .*`query` has 3 elements",
        "queue": "INVALID_ARGUMENT: .*`query` has 3 elements",
        'queue{instance="pod-0"}[1m]': "INVALID_ARGUMENT: .*`query` is not a number",
        "total + queue": "INVALID_ARGUMENT: .*mix",
        "sum(": "INVALID_ARGUMENT: .*`query`.*parse error",
    }.items():
        assert re.match(expected, failure(scaler.metric, query=query))
        assert re.match(expected, failure(scaler.is_active, query=query))
        if expected.startswith("INVALID"):
            assert re.match(expected, failure(next, scaler.stream(query=query)))

    # Each decision's age is counted once, by channel. A look at the past is no decision.
    def decisions():
        metrics = freshet.metrics()
        return [
            metrics.value("freshet_decision_age_seconds_count", channel=channel)
            for channel in ("http", "grpc", "stream")
        ]

    before = decisions()
    age_sum = freshet.metrics().value("freshet_decision_age_seconds_sum", channel="http")
    readings = [freshet.poll("total"), freshet.poll("sum(queue)")]
    freshet.poll("total", at=readings[0].origin - 20)
    scaler.metric_spec(query="total", threshold="1")
    scaler.metric(query="total")
    scaler.is_active(query="total")
    assert next(scaler.stream(query="total"))
    assert [after - count for after, count in zip(decisions(), before)] == [2, 1, 1]
    assert freshet.metrics().value(
        "freshet_decision_age_seconds_sum", channel="http"
    ) - age_sum == pytest.approx(sum(each.age for each in readings))
    for channel in ("http", "grpc", "stream"):
        assert re.search(f"level=debug .*channel={channel} query=total age=", freshet.log)


def test_bad_metadata_is_named(lab, connect):
    scaler = connect(lab.freshet(config={"remote_write": True}, flags=grpc_flags()))
    good = {"query": "total", "threshold": "1"}
    calls = [
        scaler.metric_spec,
        scaler.metric,
        scaler.is_active,
        lambda **metadata: next(scaler.stream(**metadata)),
    ]
    for key, value in [
        ("query", " "),
        *[("threshold", text) for text in ("", "ten", "0", "-1", "0.0001", "NaN", "Inf")],
        ("activationThreshold", "1,5"),
        ("activationTreshold", "1"),
        ("customHeaders", "X-Scope-OrgID=a"),
    ]:
        for call in calls:
            message = failure(call, **{**good, key: value})
            assert message.startswith(f"INVALID_ARGUMENT: metadata `{key}`")
    assert "`threshold` is required" in failure(scaler.metric_spec, query="total")
    assert "`query` is required" in failure(scaler.metric, threshold="1")
    assert failure(scaler.call, "IsActive", b"\xff").startswith("INVALID_ARGUMENT")
    assert failure(scaler.call, "StreamMetricSpec", b"").startswith("UNIMPLEMENTED")


def test_stale_data_is_unavailable_and_streams_wait_it_out(lab, fleet, connect):
    (pod,) = equal_pods(fleet, 1)
    prometheus = lab.prometheus(fleet)
    freshet = lab.freshet(prometheus, signals=[signal()], config=GUARD, flags=grpc_flags())
    scaler = connect(freshet)
    queries = ["total", "sum(queue)"]
    for query in queries:
        await_outcome(scaler, query, 10)
    streams = [scaler.stream(query=query) for query in queries]
    assert [next(each) for each in streams] == [True, True]

    pod.is_failing = True
    for query in queries:
        await_outcome(scaler, query, "UNAVAILABLE")
        assert failure(scaler.is_active, query=query).startswith("UNAVAILABLE")
        eventually(lambda: is_silent(scaler.stream(2, query=query)))
    with prometheus.frozen():
        for query in queries:
            assert scaler.metric_spec(query=query, threshold="5").targetSize == 5
        assert scaler.outcome("sum(queue)") == "DEADLINE_EXCEEDED"

    # Had the outage been told as "not active", that would be the next thing heard.
    pod.is_failing = False
    assert [next(each) for each in streams] == [True, True]


def test_a_thousand_streams_share_their_evaluations(lab, fleet, connect):
    pod = fleet.add("pod", {"queue": 0})
    freshet = lab.freshet(
        lab.prometheus(fleet), signals=[signal(max_age="30s")], flags=grpc_flags()
    )
    scaler = connect(freshet)
    queries = ["total", "sum(queue)"]
    for query in queries:
        await_outcome(scaler, query, 0)
    low, high = (
        [scaler.stream(query=query, activationThreshold=threshold) for query in queries * 250]
        for threshold in ("0", "5")
    )
    assert not any([next(each) for each in low + high])
    await_open_calls(freshet, 1000)

    before = freshet.metrics().value(EVALUATIONS)
    for value, hearers, is_active in [(3, low, True), (9, high, True), (0, low + high, False)]:
        pod.set("queue", value)
        assert [next(each) for each in hearers] == [is_active] * len(hearers)
    assert freshet.metrics().value(EVALUATIONS) - before < 250

    for each in low + high:
        each.cancel()
    await_open_calls(freshet, 0)
    settled = freshet.metrics().value(EVALUATIONS)
    throughout(lambda: freshet.metrics().value(EVALUATIONS), lambda n: n == settled, seconds=2)


def test_streams_follow_a_reload_and_end_with_the_process(lab, fleet, connect):
    equal_pods(fleet)
    prometheus = lab.prometheus(fleet)
    config = {"signals": [signal(max_age="30s")], "server": {"bearer_tokens": ["old", "kept"]}}
    freshet = lab.freshet(prometheus, config=config, flags=grpc_flags())
    old, kept, wrong = (
        connect(freshet, headers={"authorization": f"Bearer {token}"})
        for token in ("old", "kept", "wrong")
    )
    assert wrong.outcome("total") == connect(freshet).outcome("total") == "UNAUTHENTICATED"
    assert failure(next, wrong.stream(query="total")).startswith("UNAUTHENTICATED")
    await_outcome(kept, "total", 30)
    revoked = old.stream(query="total")
    lasting = kept.stream(query="total", activationThreshold="20")
    guarded = kept.stream(query="sum(queue)")
    assert next(revoked) and next(lasting) and next(guarded)

    freshet.configure(
        {"signals": [signal(aggregation="max")], "server": {"bearer_tokens": ["kept"]}}
    )
    freshet.send_signal(signals.SIGHUP)
    assert failure(next, revoked).startswith("UNAUTHENTICATED")
    assert next(lasting) is False

    freshet.stop()
    assert not any(lasting) and all(guarded)  # each ends with OK, or these would raise


def test_tls_tenants_and_lending_are_as_over_http(lab, connect):
    # The upstream's answer says what it was sent.
    upstream = lab.nginx("""
        set $value 1;
        if ($http_authorization = "Bearer own") { set $value 2; }
        if ($http_authorization = "Bearer lent") { set $value 3; }
        default_type application/json;
        return 200 '{"status":"success","data":{"resultType":"scalar","result":[1,"$value"]}}';
    """)
    lender = {
        "urls": [upstream.url],
        "authorization": {"credentials": "lent"},
        "http_headers": {"X-Scope-OrgID": {"values": ["ours"]}},
    }
    unprotected = lab.freshet(config={"upstream": lender}, flags=grpc_flags())
    anonymous, known = (
        connect(unprotected, headers=headers) for headers in ({}, {"authorization": "Bearer own"})
    )
    assert [each.outcome("vector(1)") for each in (anonymous, known)] == [1, 2]
    streams = [
        each.stream(query="vector(1)", activationThreshold="1") for each in (anonymous, known)
    ]
    assert [next(each) for each in streams] == [False, True]

    authority, stranger = Authority(lab.folder, "ours"), Authority(lab.folder, "theirs")
    keda = authority.issue("keda")
    tls = {**asdict(authority.issue("freshet")), "client_ca_file": authority.ca_file}
    protected = lab.freshet(
        config={"upstream": lender, "server": {"tls_config": tls}},
        signals=[signal()],
        flags=grpc_flags(),
        tls=authority.trust(keda),
    )
    assert connect(protected, authority.ca_file, keda).outcome("vector(1)") == 3
    for arguments in [(), (authority.ca_file,), (authority.ca_file, stranger.issue("keda"))]:
        outcome = connect(protected, *arguments).outcome("vector(1)")
        assert outcome in ("UNAVAILABLE", "UNAUTHENTICATED")
    other = connect(protected, authority.ca_file, keda, {"x-scope-orgid": "theirs"})
    for query in ("total", "vector(1)"):
        assert other.outcome(query) == "PERMISSION_DENIED"
        assert failure(next, other.stream(query=query)).startswith("PERMISSION_DENIED")


def test_a_stream_keeps_no_more_than_its_request(lab, fleet):
    class Padded(Scaler):
        """Adds 240 kB of unknown fields, which take about 9 MB to decode."""

        def _object(self, metadata):
            request = super()._object(metadata)
            request.MergeFromString(b"\x78\x00" * 120_000)
            return request

    equal_pods(fleet)
    freshet = lab.freshet(
        lab.prometheus(fleet), signals=[signal(max_age="5m")], flags=grpc_flags()
    )
    with closing(Padded(freshet)) as scaler:
        # These also fill the sanitizer's store of freed memory.
        await_outcome(scaler, "total", 30)
        assert [scaler.outcome("total") for _ in range(40)] == [30] * 40
        before = freshet.resident_bytes()
        streams = [scaler.stream(300, query="total") for _ in range(40)]
        assert all(next(each) for each in streams)
        assert freshet.resident_bytes() - before < len(streams) * 3_000_000


def test_the_stream_limit_leaves_room_for_polls(lab, fleet, connect):
    pod = fleet.add("pod", {"queue": 0})
    freshet = lab.freshet(
        lab.prometheus(fleet), signals=[signal(max_age="60s")], flags=grpc_flags()
    )
    scaler = connect(freshet)
    await_outcome(scaler, "total", 0)
    streams = [scaler.stream(300, query=f"total * {index + 1}") for index in range(10_000)]
    assert not any([next(each) for each in streams])

    assert failure(next, scaler.stream(query="total")).startswith("RESOURCE_EXHAUSTED")
    assert freshet.metrics().value("freshet_limit_exceeded_total", limit="grpc_streams") == 1
    assert scaler.outcome("total") == 0
    pod.set("queue", 1)
    assert all(next(each) for each in streams)

    streams.pop().cancel()
    await_open_calls(freshet, 9999)
    assert next(scaler.stream(query="total"))
    freshet.stop()
    assert list(streams[0]) == []
