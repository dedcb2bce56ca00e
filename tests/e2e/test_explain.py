"""/api/v1/explain and `freshet explain`."""

import base64
import json
import re
import subprocess
from signal import SIGHUP

from lab import eventually, freshet_program, throughout
from workload import equal_pods, signal


def explain(freshet, query, **parameters):
    reply = freshet.get("/api/v1/explain", {"query": query, **parameters})
    assert reply.status == 200, reply
    return reply.json["data"]


def await_explanation(freshet, query, wanted):
    return eventually(lambda: explain(freshet, query), wanted)


def printed(freshet, query, *flags):
    command = [freshet_program(), "explain", query, "--url", freshet.url, *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    return result.stdout


def first_group(explanation):
    return explanation["selectors"][0]["groups"][0]


def states(owner):
    return [(each["labels"]["instance"], each["state"]) for each in owner["backends"]]


def test_a_signal_is_explained_from_health_to_refusal(lab, fleet):
    pods = equal_pods(fleet)
    freshet = lab.freshet(lab.prometheus(fleet), signals=[signal()])
    group = first_group(await_explanation(freshet, "total", lambda e: e["answer"]["value"] == 30))
    assert group["shared_labels"] == {"job": "pods"}
    assert "10 + 10 + 10 = 30" in group["steps"][0]

    pods[2].is_failing = True
    degraded = await_explanation(
        freshet, "total", lambda e: first_group(e)["counts"] == {"fresh": 2, "missing": 1}
    )
    group = first_group(degraded)
    assert states(group) == [("pod-2", "missing"), ("pod-0", "fresh"), ("pod-1", "fresh")]
    assert group["backends"][0]["age"] > 4 and group["backends"][0]["target"] == "down"
    assert (group["standing"], degraded["answer"]["value"]) == ("degraded", 30)
    assert any("20 + 10 = 30" in step for step in group["steps"])
    row = r'instance="pod-2" +missing +10 +1 +[\d.]+s +down +its scrapes fail'
    assert re.search(row, printed(freshet, "total"))

    pods[1].is_failing = True
    refused = await_explanation(
        freshet, "total", lambda e: first_group(e)["counts"] == {"fresh": 1, "missing": 2}
    )
    assert refused["answer"]["status"] == 503 and first_group(refused)["value"] is None
    assert "2 of 3 backends are missing" in refused["answer"]["error"]
    assert "refused, with status 503" in printed(freshet, "total")
    assert json.loads(printed(freshet, "total", "--json"))["data"]["source"] == "signals"

    for name in ("freshet_answers_total", "freshet_decision_age_seconds_count"):
        assert {each.value for each in freshet.metrics().select(name)} == {0}
    assert "refusal started" not in freshet.log


def test_composite_signals_lead_to_the_backends_of_their_operands(lab, fleet):
    fleet.add("a", {"queue": 8, "cache": 0.25}, model="x")
    fleet.add("b", {"queue": 1, "cache": 0.4}, model="y")
    signals = [
        signal(by=["model"], max_age="1m"),
        signal("used", input="cache", aggregation="avg", by=["model"], max_age="1m"),
        {"name": "full", "saturation": {"total": 4, "used": 0.5}},
        {"name": "twice", "expr": "2 * full"},
    ]
    freshet = lab.freshet(lab.prometheus(fleet), signals=signals)
    query = 'twice{model="x"}'
    freshet.await_value(query, 400)
    selectors = explain(freshet, query)["selectors"]
    assert [(each["selector"], each["operand_of"]) for each in selectors] == [
        (query, None),
        ('full{model="x"}', query),
        ('total{model="x"}', 'full{model="x"}'),
        ('used{model="x"}', 'full{model="x"}'),
    ]
    assert "total: 100 × 8 ÷ threshold 4 = 200" in selectors[1]["groups"][0]["steps"]
    assert [states(group) for group in selectors[2]["groups"]] == [[("a", "fresh")]]
    assert 'used{model="x"} = 0.25' in printed(freshet, query)


def test_a_selector_that_never_matched_is_told_from_one_that_expired(lab, fleet):
    pod = fleet.add("a", {'queue{model="kept"}': 1, 'queue{model="old"}': 2})
    for index in range(300):
        pod.set(f'churn{{shard="{index}"}}', 1)
    signals = [
        signal(by=["model"], ttl="4s"),
        signal("typo", input="qeueu", absent="zero"),
        signal("shards", input="churn", by=["shard"], ttl="4s"),
    ]
    freshet = lab.freshet(lab.prometheus(fleet), signals=signals)
    freshet.await_value('total{model="old"}', 2)

    def selector(query):
        return explain(freshet, query)["selectors"][0]

    freshet.await_value("count(shards)", 300)
    pod.drop('queue{model="old"}')
    for index in range(300):
        pod.drop(f'churn{{shard="{index}"}}')
    eventually(
        lambda: selector('total{model="old"}')["presence"],
        lambda presence: presence == "expired",
        meanwhile=lambda presence: presence == "current",
    )
    never = selector('total{model="odl"}')
    assert never["presence"] == "never matched" and 'total{model="kept"}' in never["note"]
    assert "qeueu, selects no series" in selector("typo")["note"]
    assert "`absent: zero`" in selector("typo")["note"]
    assert selector("sum(qeueu)")["presence"] == "never matched"
    assert "(expired)" in printed(freshet, 'total{model="old"}')

    # More groups have expired than are remembered, so "never" can no longer be claimed.
    eventually(lambda: selector('shards{shard="x"}')["presence"] == "no match")
    freshet.send_signal(SIGHUP)
    eventually(lambda: freshet.metrics().value("freshet_reloads_total", outcome="applied"))
    throughout(lambda: selector('total{model="old"}')["presence"] != "never matched", seconds=2)


def test_output_is_bounded_worst_first_and_safe_for_a_terminal(lab, fleet):
    pod = fleet.add("a", {f'queue{{shard="{index}"}}': 1 for index in range(500)})
    pod.set('queue{shard="z\x1b[2J\u202e"}', float("nan"))
    signals = [signal(max_age="1m"), signal("each", by=["shard"], max_age="1m")]
    freshet = lab.freshet(lab.prometheus(fleet), signals=signals)
    group = first_group(await_explanation(freshet, "total", lambda e: e["answer"]["value"] == 500))
    assert (group["backend_count"], len(group["backends"])) == (501, 50)
    assert group["backends"][0]["state"] == "invalid"
    many = explain(freshet, "sum(each)")["selectors"][0]
    assert (many["group_count"], len(many["groups"])) == (501, 10)
    assert many["groups"][0]["standing"] == "refused"

    text = printed(freshet, "total") + printed(freshet, "sum(each)")
    assert "and 451 more" in text and "491 more groups" in text
    assert "\x1b" not in text and "\u202e" not in text

    for parameters in ({}, {"query": "total", "time": 1}, {"query": "total + queue"}):
        assert freshet.get("/api/v1/explain", parameters).status in (400, 422)


def test_a_guarded_query_is_explained_with_its_baseline(lab, fleet):
    pods = equal_pods(fleet)
    freshet = lab.freshet(lab.prometheus(fleet), config={"guard": {"max_age": "10s"}})
    query = "sum(queue)"
    sound = await_explanation(
        freshet, query, lambda e: e["selectors"] and e["selectors"][0]["counts"] == {"fresh": 3}
    )
    assert sound["answer"]["outcome"] == "passed" and "no scaler has asked" in sound["steps"][0]
    assert not freshet.metrics().select("freshet_guard_answers_total")
    assert explain(freshet, "sum(queue) / count(queue)")["selectors"][0]["backend_count"] == 3

    freshet.await_value(query, 30)
    polls = freshet.metrics().select("freshet_guard_answers_total")
    pods[1].is_failing = True
    held = await_explanation(freshet, query, lambda e: e["answer"]["outcome"] == "held")
    assert held["answer"]["value"] == 30 and states(held["selectors"][0])[0] == ("pod-1", "held")
    assert held["steps"][0] == "the upstream's answer is 20"
    assert any("baseline" in step and step.endswith(" 30") for step in held["steps"])
    refused = await_explanation(freshet, query, lambda e: e["answer"]["outcome"] == "refused")
    assert states(refused["selectors"][0])[0] == ("pod-1", "missing")
    assert "(2 fresh, 1 missing)" in printed(freshet, query)
    assert freshet.metrics().select("freshet_guard_answers_total") == polls

    assert "the guard is off" in explain(freshet, "sum(up)")["steps"][0]
    malformed = explain(freshet, "sum(")["answer"]
    assert malformed["status"] == 400 and "parse error" in malformed["error"]


def test_a_caller_sees_only_what_the_upstream_shows_that_caller(lab, fleet):
    equal_pods(fleet)
    proof = "Basic " + base64.b64encode(b"scaler:secret").decode()
    gateway = lab.nginx(
        f"""location / {{
            if ($http_authorization != "{proof}") {{ return 401; }}
            proxy_pass {lab.prometheus(fleet).url};
        }}"""
    )
    freshet = lab.freshet(gateway)
    headers = {"Authorization": proof}
    eventually(lambda: freshet.poll("sum(queue)", headers=headers).value == 30)
    target = "/api/v1/explain?query=sum(queue)"
    eventually(lambda: b"pod-0" in freshet.request("GET", target, headers=headers).body)

    stranger = explain(freshet, "sum(queue)")
    assert stranger["answer"]["status"] == 401
    assert (stranger["answer"]["value"], stranger["selectors"]) == (None, [])
