"""Signals at earlier times, over ranges, by remote read and in the catalogue."""

import math
import time

import remote_read
from lab import backfill, reads, throughout, writes
from workload import is_refused, signal

RECEIVER = ["--web.enable-remote-write-receiver"]
ODD = 'a "b" \\ \n{c}=<é>, 模型 🙂'
ODD_QUOTED = '"' + ODD.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


class Story:
    """`total{model="x"}` goes from 3 to 30.1, and `total{model="brief"}` ends meanwhile."""

    def __init__(self, lab):
        self.lab = lab
        fleet = lab.fleet()
        gauges = {'queue{model="x"}': 1, 'queue{model="brief"}': 5}
        pod = fleet.add("a", {**gauges, f"queue{{model={ODD_QUOTED}}}": 7})
        fleet.add("b", {'queue{model="x"}': 2})
        self.prometheus = lab.prometheus(fleet, interval=2, flags=RECEIVER)
        # What a recording of freshet's /metrics would have left in the upstream.
        self.long_ago = math.floor(time.time()) - 1200
        recorded = ({"__name__": "total", "model": "old"}, [(self.long_ago, 42)])
        backfill(self.prometheus, [recorded])
        signals = [signal(by=["model"], max_age="30s")]
        self.freshet = lab.freshet(self.prometheus, signals=signals)

        self.start = self.hold(3, seconds=4) + 1
        pod.set('queue{model="x"}', 28.1)
        pod.drop('queue{model="brief"}')
        self.end = self.hold(30.1, seconds=14) + 4

    def hold(self, value, seconds):
        """Returns a whole second at which it had the value."""
        self.freshet.await_value('total{model="x"}', value)
        began = math.ceil(time.time())
        throughout(
            lambda: self.freshet.poll('total{model="x"}').value,
            lambda now: now == value,
            seconds=seconds,
        )
        return began


def data_of(reply):
    assert reply.status == 200, reply
    return reply.json["data"]


def points_by_model(server, query, start, end, step):
    parameters = {"query": query, "start": start, "end": end, "step": step}
    return {
        each["metric"].get("model"): [(at, float(value)) for at, value in each["values"]]
        for each in data_of(server.get("/api/v1/query_range", parameters))["result"]
    }


def check_earlier_time(story):
    reading = story.freshet.poll("total", at=story.start)
    assert reading.values_by("model") == {"x": 3, "brief": 5, ODD: 7}
    assert reading.origin <= story.start
    assert is_refused(story.freshet.poll('total{model="brief"}'))

    old = story.freshet.poll("total", at=story.long_ago)
    assert old.values_by("model") == {"old": 42}
    assert old.headers["Freshet-Guard"].startswith("off")


def check_range(story):
    span = (story.start, story.end, 0.5)
    ours = points_by_model(story.freshet, "total * 2", *span)
    assert ours == points_by_model(story.prometheus, "sum by (model) (queue) * 2", *span)
    assert (ours["x"][0], ours["x"][-1]) == ((story.start, 6), (story.end, 60.2))
    assert ours["brief"][-1][0] < story.end

    span = (story.long_ago, story.end, 1)
    assert set(points_by_model(story.freshet, "total", *span)) == {"old"}
    raw = points_by_model(story.freshet, "queue", *span)
    assert raw and raw == points_by_model(story.prometheus, "queue", *span)


def check_catalogue(story):
    def get(path, *matches, **parameters):
        return data_of(story.freshet.get(f"/api/v1/{path}", {"match[]": matches, **parameters}))

    derived = {"__name__": "total", "model": "x"}
    assert get("series", 'total{model="x"}') == [derived]
    both = get("series", '{model="x"}')
    assert derived in both and len(both) == 3
    assert len(get("series", 'total{model="x"}', 'queue{model="x"}')) == 3
    assert get("labels", "total") == ["__name__", "model"]
    assert get("labels") == ["__name__", "instance", "job", "model"]
    assert get("label/model/values", "total") == [ODD, "x"]
    names = get("label/__name__/values")
    assert {"queue", "total", "up"} <= set(names) and names == sorted(set(names))
    assert get("metadata")["total"][0]["type"] == "gauge"
    assert get("metadata", metric="total")["total"][0]["help"]
    assert "total" not in get("metadata", metric="queue")


def check_odd_label(story):
    query = f"total{{model={ODD_QUOTED}}}"
    assert story.freshet.poll(query).values_by("model") == {ODD: 7}
    assert story.freshet.metrics().value("total", model=ODD) == 7
    series = data_of(story.freshet.get("/api/v1/series", {"match[]": query}))
    assert series == [{"__name__": "total", "model": ODD}]
    assert "模型" in story.freshet.poll(f'total{{model={ODD_QUOTED}, model="x"}}').error


def check_prometheus_as_reader(story):
    def reader(external_labels, **settings):
        endpoint = {"url": f"{story.freshet.url}/api/v1/read", "read_recent": True, **settings}
        return story.lab.prometheus(
            external_labels=external_labels, config={"remote_read": [endpoint]}
        )

    plain = reader({})
    assert plain.poll("total", at=time.time()).values_by("model") == {"x": 30.1, ODD: 7}
    assert plain.poll("total", at=story.start).values_by("model") == {"x": 3, "brief": 5, ODD: 7}
    assert plain.poll('sum(queue{model="x"})').value == 30.1

    # Prometheus adds its external labels to what it asks for, and no signal has them.
    assert reader({"cluster": "a"}).poll("total").elements == []
    labelled = reader({"cluster": "a"}, filter_external_labels=False)
    assert labelled.poll('total{model="x"}').value == 30.1


def check_both_response_types(story):
    def read(server, name, response_type, decode):
        series = remote_read.read(server, name, story.start, story.end, response_type)
        return {remote_read.labels_of(each)["model"]: decode(each) for each in series}

    samples = read(story.freshet, "total", reads.SAMPLES, remote_read.samples_of)
    assert (samples["x"][0][1], samples["x"][-1]) == (3, (story.end, 30.1))
    assert math.isnan(samples["brief"][-1][1])

    # Given the same samples, Prometheus must stream the same chunks, bit for bit.
    oracle = story.lab.prometheus(flags=RECEIVER)
    copies = read(story.freshet, "total", reads.SAMPLES, bytes).values()
    assert writes.send(oracle, copies).status == 204
    chunks = read(story.freshet, "total", reads.STREAMED, remote_read.chunks_of)
    assert set(chunks) == {"x", "brief", ODD}
    assert chunks == read(oracle, "total", reads.STREAMED, remote_read.chunks_of)

    for response_type in (reads.SAMPLES, reads.STREAMED):
        raw = read(story.freshet, "queue", response_type, bytes)
        assert raw and raw == read(story.prometheus, "queue", response_type, bytes)


def test_one_story_through_every_endpoint(lab):
    story = Story(lab)
    check_earlier_time(story)
    check_range(story)
    check_catalogue(story)
    check_odd_label(story)
    check_prometheus_as_reader(story)
    check_both_response_types(story)
