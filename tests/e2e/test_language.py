"""PromQL over signals, against a real Prometheus that has the same numbers as raw series."""

import math
import os
import re
import sys
from collections import Counter
from random import Random

import pytest

from expressions import Expressions
from lab import eventually
from workload import equal_pods, is_refused, signal

EXPRESSION_COUNT = 1000
BY = {
    "alpha": ["zone", "model"],
    "beta": ["zone", "model"],
    "gamma": ["zone"],
    "buckets": ["zone", "le"],
}


def values_of(reading):
    return {
        frozenset(each["metric"].items()): float(each["value"][1]) for each in reading.elements
    }


def numbers(random):
    """Series and their values. No two are equal, but for those of buckets."""
    values = (each / 4 for each in random.sample(range(-40, 120), 30))
    for zone in "abc":
        yield f'gamma{{zone="{zone}"}}', next(values)
        for name, models in (("alpha", "xyz"), ("beta", "xy" if zone != "c" else "x")):
            for model in models:
                yield f'{name}{{zone="{zone}",model="{model}"}}', next(values)
        counts = sorted(random.sample(range(100), 4))
        for bound, count in zip(("0.1", "0.5", "2.5", "+Inf"), counts):
            yield f'buckets{{zone="{zone}",le="{bound}"}}', count


def compare(query, freshet, prometheus):
    """Returns what kind of agreement it was."""
    ours, theirs = freshet.poll(query), prometheus.poll(query)
    context = f"{query}\nfreshet: {ours!r}\nPrometheus: {theirs!r}"
    if theirs.status != 200:
        assert ours.status == theirs.status == 422, context
        return "errors"
    # Prometheus 2 overlooks an ambiguous match if a comparison filters it out; 3 does not.
    if ours.status == 422 and re.match(r'several series on the left of "[=!<>]+"', ours.error):
        return "errors only in Prometheus 3"
    expected = values_of(theirs)
    if not all(map(math.isfinite, expected.values())):
        assert is_refused(ours), context
        return "NaN or infinite"
    if is_refused(ours):
        assert "is absent" in ours.error, context
        selectors = re.findall(r"\w+\{.*?\}", query)
        assert any(not prometheus.poll(each).elements for each in selectors), context
        return "absent"
    assert ours.status == 200, context
    assert values_of(ours) == pytest.approx(expected, rel=1e-9), context
    return "values" if expected else "empty"


def test_random_expressions_agree_with_prometheus(lab, fleet, capsys):
    random = Random(int(os.environ.get("FRESHET_FIRST_SEED", 1)))
    # Each signal has a raw twin of its name and labels, so that one text serves both servers.
    gauges = {prefix + name: value for name, value in numbers(random) for prefix in ("", "raw_")}
    fleet.add("a", gauges)
    job = {
        "job_name": fleet.job,
        "file_sd_configs": [{"files": [str(fleet.discovery_file)]}],
        "metric_relabel_configs": [{"action": "labeldrop", "regex": "job|instance"}],
    }
    prometheus = lab.prometheus(config={"scrape_configs": [job]}, interval=3)
    signals = [signal(name, input=f"raw_{name}", by=by, max_age="5m") for name, by in BY.items()]
    freshet = lab.freshet(prometheus, signals=signals)
    for query in (*BY, "absent(gamma{zone='none'})"):
        eventually(lambda: freshet.poll(query).elements)

    expressions = Expressions(random)
    counts = Counter()
    with freshet.connect() as ours, prometheus.connect() as theirs:
        while counts.total() < EXPRESSION_COUNT:
            query = expressions.vector(random.randint(1, 3))
            # One without a selector would be passed through, and agree by itself.
            if any(name in query for name in BY):
                counts[compare(query, ours, theirs)] += 1

    with capsys.disabled():
        print(f"\n{EXPRESSION_COUNT} expressions compared: {dict(counts)}", file=sys.stderr)
    assert counts["values"] > EXPRESSION_COUNT / 2


def test_what_cannot_be_evaluated_is_named_with_a_cure(lab, fleet):
    equal_pods(fleet)
    freshet = lab.freshet(lab.prometheus(fleet), signals=[signal()])
    freshet.await_value("total", 30)

    for query, words in {
        "predict_linear(total[1m], 60)": ("predict_linear", "raw series"),
        "total offset 1m": ("offset", "earlier time"),
        "max_over_time(total[1m:5s])": ("subquery", "make the inner expression a signal"),
        "total / sum(queue)": ("total", "queue", "declare a signal"),
    }.items():
        for reply in (
            freshet.poll(query),
            freshet.get("/api/v1/query_range", {"query": query, "start": 0, "end": 9, "step": 1}),
        ):
            assert reply.status in (400, 422), reply
            assert all(word in reply.error for word in words), reply
    assert freshet.poll("predict_linear(sum(queue)[1m:1s], 60)").status == 200
