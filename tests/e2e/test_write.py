"""Remote write in. The scenarios with real senders are in test_sources.py."""

import time

from lab import eventually, throughout, writes
from workload import equal_pods, is_refused, signal

UNMATCHED = "freshet_pushed_samples_unmatched_total"


def scrapes(name, value, **labels):
    now = time.time()
    return writes.labels(name, **labels) + writes.samples({now - age: value for age in (2, 1, 0)})


def test_senders_are_told_what_to_send_again(lab):
    off = lab.freshet(lab.nginx("return 503;"), signals=[signal()])
    refusal = writes.send(off, [scrapes("queue", 1)])
    assert refusal.status == 404 and "remote_write" in refusal.error

    freshet = lab.freshet(config={"remote_write": True}, signals=[signal()])
    second_version = {"Content-Type": "application/x-protobuf;proto=io.prometheus.write.v2.Request"}
    assert writes.send(freshet, [scrapes("queue", 1)], second_version).status == 415
    assert freshet.request("POST", "/api/v1/write", b"\x05junk", writes.HEADERS).status == 400
    assert freshet.request("POST", "/raw/api/v1/write", b"", writes.HEADERS).status == 404
    assert writes.send(freshet, []).status == 204
    assert is_refused(freshet.poll("total"))

    unwanted = [scrapes("other", 1, index=str(index)) for index in range(2000)]
    assert writes.send(freshet, [*unwanted, scrapes("queue", 7)]).status == 204
    assert freshet.metrics().value("freshet_series") == 1

    stalled = lab.nginx("return 503;")
    with stalled.frozen():
        starting = lab.freshet(
            stalled, config={"remote_write": True}, signals=[signal()], ready_path="/-/healthy"
        )
        assert writes.send(starting, [scrapes("queue", 1)]).status == 503


def test_a_push_beside_an_upstream_is_not_counted_twice(lab, fleet):
    equal_pods(fleet)
    pair = [lab.prometheus(fleet, external_labels={"replica": name}) for name in "ab"]
    same, other, by_query = receivers = [
        lab.freshet(
            config={"remote_write": True, "upstream": {"urls": [each.url], "protocol": protocol}},
            signals=[signal(max_age="15s")],
        )
        for each, protocol in [(pair[0], "auto"), (pair[1], "auto"), (pair[0], "query")]
    ]
    pair[0].config["remote_write"] = [
        {"url": f"{each.url}/api/v1/write", "queue_config": {"batch_send_deadline": "100ms"}}
        for each in receivers
    ]
    pair[0].configure(pair[0].config)
    pair[0].reload()

    for freshet in receivers:
        freshet.await_value("total", 30)
    for freshet in (other, by_query):
        eventually(lambda: freshet.metrics().value(UNMATCHED) > 12)
    eventually(lambda: same.metrics().value("freshet_samples_received_total", source="write") > 12)
    throughout(
        lambda: [each.poll("total").value for each in receivers],
        lambda values: values == [30, 30, 30],
        seconds=2,
    )

    # A sample that only the push has, under the upstream's external labels.
    pod = writes.labels("queue", job=fleet.job, instance="pod-0", replica="a")

    def push_and_poll():
        assert writes.send(same, [pod + writes.samples({time.time(): 15})]).status == 204
        return same.poll("total")

    eventually(push_and_poll, lambda now: now.value == 35, meanwhile=lambda now: now.value == 30)


def test_a_pushed_series_that_the_upstream_lacks_is_not_read_as_zero(lab, fleet):
    fleet.add("unrelated", {"other": 1})
    freshet = lab.freshet(
        lab.prometheus(fleet), config={"remote_write": True}, signals=[signal(absent="zero")]
    )
    freshet.await_value("total", 0)

    def push_and_poll():
        pushed = writes.labels("queue", job="edge") + writes.samples({time.time(): 15})
        assert writes.send(freshet, [pushed]).status == 204
        return freshet.poll("total")

    assert "the upstream does not have them" in eventually(push_and_poll, lambda r: r.error).error
