"""The queries of published triggers, over series made to match them."""

import math
import os
import re
from pathlib import Path

import pytest

from guarding import await_scrapes, coverage, guard
from lab import backfill, eventually
from lab.server import ROOT
from workload import is_refused

DATA = Path(os.environ.get("FRESHET_TEST_DATA", ROOT.parent / "shared" / "data"))
QUERIES = DATA / "trigger-queries.txt"

NOISE = r"\b(?:by|on|ignoring|group_left)\s*\([^)]*\)|\[[^\]]*\]|\b(?:sum|or|and|bool|group_left)\b"
TOKEN = re.compile(rf"{NOISE}|\w+\s*\(|\d[\d.]*|(?P<selector>[\w:]*\{{[^}}]*\}}|[\w:]+)")
MATCHER = re.compile(r'(\w+)\s*(=~|!~|!=|=)\s*"([^"]*)"')


def selectors_of(query):
    query = re.sub(r"\b\w+ by\b", "sum by", query)
    return [] if " offset " in query else list(filter(None, TOKEN.findall(query)))


def labels_for(selector):
    """Those of a series that it matches."""
    labels = {"__name__": selector.partition("{")[0]}
    for name, operator, value in MATCHER.findall(selector):
        example = value.replace(".*", "x").replace(".", "0")
        labels[name] = {"=": value, "=~": example}.get(operator, "other")
    return labels


def expose(fleet, pods, query):
    """All its selectors get each other's labels, so that operators find their matches."""
    own = [labels_for(selector) for selector in selectors_of(query)]
    shared = {"pod": "app-0", **{name: value for each in own for name, value in each.items()}}
    on_target = {"job", "instance"}
    for labels in own:
        if labels["__name__"] == "up":
            on_target |= labels.keys() - {"__name__"} | {"pod"}
    target = {name: shared[name] for name in sorted(on_target) if name in shared}
    if str(target) not in pods:
        pods[str(target)] = fleet.add(f"target-{len(pods)}", **target)
    pod = pods[str(target)]
    for labels in own:
        labels = {**shared, **labels}
        name = labels.pop("__name__")
        if not re.fullmatch(r"[\w:]+", name):
            name, labels["real_name"] = "renamed", name
        text = ",".join(f'{k}="{v}"' for k, v in sorted(labels.items()) if v and k not in target)
        if name.endswith("_bucket"):
            pod.observe(name.removesuffix("_bucket"), {1: 5, 2: 5}, text)
        elif name != "up":
            pod.count(f"{name}{{{text}}}", 10_000)


def copy_renamed(prometheus, since, until):
    """Names that cannot be scraped get their samples, and a marker, by remote write."""
    copies = []
    for element in prometheus.poll("renamed[10m]", at=until).elements:
        labels = element["metric"]
        labels["__name__"] = labels.pop("real_name")
        samples = [(time, float(value)) for time, value in element["values"]]
        ups = prometheus.poll(f'up{{instance="{labels["instance"]}"}}[10m]', at=until)
        failures = [time for time, _ in ups.elements[0]["values"] if time > samples[-1][0]]
        samples += [(time, None) for time in failures[:1]]
        copies.append((labels, [sample for sample in samples if sample[0] > since]))
    backfill(prometheus, copies)


def values_of(reading):
    assert reading.status == 200, reading
    data = reading.json["data"]
    if data["resultType"] == "scalar":
        return [float(data["result"][1])]
    return [float(element["value"][1]) for element in data["result"]]


def is_load(values):
    return values and all(value != 0 and math.isfinite(value) for value in values)


def oldest_sample(prometheus, query, at):
    guarded = [each for each in selectors_of(query) if not each.startswith("up{")]
    return min(prometheus.poll(f"min(timestamp({each}))", at=at).value for each in guarded)


@pytest.mark.skipif(not QUERIES.exists(), reason=f"{QUERIES} is absent")
def test_each_is_passed_then_held_then_refused(lab, fleet):
    queries = QUERIES.read_text().splitlines()
    exempt = [query for query in queries if not selectors_of(query)]
    guarded = [query for query in queries if query not in exempt]
    assert len(exempt) == 4 and len(guarded) > 100
    pods = {}
    for query in guarded:
        expose(fleet, pods, query)
    prometheus = lab.prometheus(
        fleet,
        interval=2,
        config={"global": {"evaluation_interval": "1s"}},
        flags=["--web.enable-remote-write-receiver"],
    )
    freshet = guard(lab, prometheus)

    at = await_scrapes(prometheus, "sum_over_time(up[1m]) >= 3", len(pods))
    copy_renamed(prometheus, 0, at)
    for query in queries:
        ours, theirs = freshet.poll(query, at=at), prometheus.poll(query, at=at)
        assert (ours.status, ours.body) == (200, theirs.body), query
        if query in guarded:
            assert is_load(values_of(ours)), query
            assert ours.origin == oldest_sample(prometheus, query, at), query
            assert coverage(ours) == 1, query

    for pod in fleet:
        pod.is_failing = True
    copied_until, at = at, await_scrapes(prometheus, "up == 0", len(pods))
    copy_renamed(prometheus, copied_until, at)
    for query in guarded:
        reading = freshet.poll(query, at=at)
        assert is_load(values_of(reading)), query
        assert reading.origin <= prometheus.poll("max(timestamp(up))", at=at).value - 1, query

    eventually(lambda: prometheus.poll("max(max_over_time(up[17s]))").value == 0)
    for query in guarded:
        assert is_refused(freshet.poll(query)), query
    for query in exempt:
        assert freshet.poll(query).status == 200, query
