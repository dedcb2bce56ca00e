"""`freshet advise`, and with it the way that commands reach a running freshet."""

import json
import subprocess
import time
from contextlib import closing
from dataclasses import asdict

import pytest

from lab import eventually, free_port, freshet_program
from lab.certificates import Authority
from lab.scaler import Scaler, grpc_flags
from workload import equal_pods, signal

INTERVAL = 3


def advise(url, *flags):
    command = [freshet_program(), "advise", "--url", url, *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def advice(url, *flags):
    result = advise(url, "--json", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    return {each["query"]: each for each in json.loads(result.stdout)["data"]["queries"]}


def periods(entry):
    return [(poller["period"], poller["pace"]) for poller in entry["pollers"]]


def test_equal_periods_are_flagged_and_ages_stay_in_the_budget(lab, fleet):
    equal_pods(fleet)
    prometheus = lab.prometheus(fleet, interval=INTERVAL)
    prometheus.await_value("count(count_over_time(queue[1m]) >= 2)", 3)
    freshet = lab.freshet(prometheus, signals=[signal(max_age="30s")], flags=grpc_flags())
    assert "No polled query" in advise(freshet.url).stdout
    queries = ["total", "total + 0", "sum(queue)"]
    ages = []

    def poll_on_the_beat():
        time.sleep(INTERVAL - time.time() % INTERVAL)
        ages.append(freshet.poll(queries[0]).age)
        scaler.metric_spec(query=queries[1], threshold="1")
        scaler.metric(query=queries[1])
        scaler.is_active(query=queries[1])
        freshet.poll(queries[2])
        return advice(freshet.url)

    def is_steady(entries):
        return all(
            periods(entries[query]) == [(INTERVAL, "equal")]
            and entries[query]["scrape_interval"] == INTERVAL
            for query in queries
        )

    eventually(lambda: freshet.metrics().value("total") == 30)
    with closing(Scaler(freshet)) as scaler:
        entries = eventually(poll_on_the_beat, is_steady)
    for query in queries:
        entry = entries[query]
        assert entry["polls"] == len(ages)
        assert entry["worst_case_age"] == 2 * INTERVAL
        assert entry["recommended_polling_interval"] == 2 * INTERVAL
        assert entry["recommended_stabilization_window"] == 6 * INTERVAL
        assert entry["median_age"] <= entry["oldest_age"] <= 2 * INTERVAL + entry["own_lag"]
    assert entries["total"]["oldest_age"] == pytest.approx(max(ages))
    assert entries["total"]["own_lag"] > 0

    text = advise(freshet.url).stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for start in ("worst-case age 6s", "WARNING: equal", "recommended window 18s"):
        assert sum(line.startswith(start) for line in lines) == len(queries)
    assert "governs 0<->1" in text and "governs 1->N" in text


def test_each_caller_sees_only_its_own_guarded_queries(lab, fleet):
    equal_pods(fleet, 1)
    upstream = {
        "urls": [lab.prometheus(fleet).url],
        "http_headers": {"X-Scope-OrgID": {"values": ["a"]}},
    }
    freshet = lab.freshet(config={"upstream": upstream}, signals=[signal()])
    steering = 'sum(queue{note!="\x1b[2J\x9b\u202e"})'
    freshet.poll("total")
    freshet.poll("sum(queue)", headers={"X-Scope-OrgID": "a"})
    freshet.poll("max(queue)", headers={"X-Scope-OrgID": "b"})
    freshet.get("/api/v1/query", {"query": steering, "namespace": "n"})

    assert set(advice(freshet.url)) == {"total"}
    assert set(advice(freshet.url, "--header", "X-Scope-OrgID=a")) == {"total", "sum(queue)"}
    assert set(advice(freshet.url, "--header", "X-Scope-OrgID=b")) == {"max(queue)"}
    assert set(advice(freshet.url, "--param", "namespace=n")) == {"total", steering}
    text = advise(freshet.url, "--param", "namespace=n").stdout
    assert r'"\x1b[2J\xc2\x9b\xe2\x80\xae"' in text and "Hidden: 2" in text
    assert text.isascii() and text.replace("\n", "").isprintable()


def test_commands_authenticate_and_say_what_went_wrong(lab):
    authority = Authority(lab.folder, "ca")
    own = authority.issue("operator")
    server = {
        "tls_config": {**asdict(authority.issue("freshet")), "client_ca_file": authority.ca_file},
        "bearer_tokens": ["hunter2"],
        "basic_auth_users": [{"username": "me", "password": "hunter2"}],
    }
    freshet = lab.freshet(config={"remote_write": True, "server": server}, tls=authority.trust(own))
    url = f"https://{freshet.address}/"
    secret = lab.folder / "secret"
    secret.write_bytes(b"hunter2\r\n")
    tls = ["--ca-file", authority.ca_file, "--cert-file", own.cert_file, "--key-file", own.key_file]
    assert advice(url, *tls, "--token-file", secret) == {}
    assert advice(url, *tls, "--user", "me", "--password-file", secret) == {}

    for arguments, status, message in [
        ([url, *tls], 1, "status 401"),
        ([url, "--token-file", secret], 1, "certificate"),
        ([f"http://127.0.0.1:{free_port()}"], 1, "no answer from"),
        ([lab.nginx("return 200 hello;").url], 1, "not as freshet does"),
        ([url, "--token-file", lab.folder / "absent"], 2, "cannot read"),
        ([url, "--user", "me"], 2, "go together"),
        ([url, "--header", "tenant"], 2, "NAME=VALUE"),
        ([freshet.address], 2, "base URL"),
        ([f"https://me:hunter2@{freshet.address}"], 2, "must not hold credentials"),
    ]:
        result = advise(*arguments)
        assert (result.returncode, result.stdout) == (status, "")
        assert message in result.stderr and "hunter2" not in result.stderr
