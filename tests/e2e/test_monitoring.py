"""examples/monitoring, against promtool and a Prometheus that scrapes freshet."""

import json
import math
import re
import subprocess
from pathlib import Path

import yaml

from lab import eventually, find_program
from workload import equal_pods, signal

MONITORING = Path(__file__).parents[2] / "examples/monitoring"
RULES = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())


def interpolate(query):
    """As Grafana does, with All chosen for each variable."""
    return re.sub(r"\$(job|signal)", ".+", query).replace("$__rate_interval", "1m")


def test_every_alert_has_a_rule_test_that_passes():
    command = [find_program("promtool"), "test", "rules", "alerts_test.yml"]
    subprocess.run(command, cwd=MONITORING, check=True)
    tests = yaml.safe_load((MONITORING / "alerts_test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    fired = {check["alertname"] for check in checks if "exp_alerts" in check}
    assert fired == {rule["alert"] for rule in RULES}


def test_the_dashboard_and_the_alerts_ask_for_what_freshet_exposes(lab, fleet):
    equal_pods(fleet)
    upstream = lab.prometheus(fleet)
    freshet = lab.freshet(upstream, signals=[signal(max_age="1m")])
    job = {"job_name": "freshet", "static_configs": [{"targets": [freshet.address]}]}
    monitor = lab.prometheus(config={"scrape_configs": [job]})

    def await_numbers(query):
        def ask():
            freshet.poll("total")
            freshet.poll("sum(queue)")
            reading = monitor.poll(query)
            assert reading.status == 200, (query, reading)
            return query, [float(element["value"][1]) for element in reading.elements]

        eventually(ask, lambda result: any(map(math.isfinite, result[1])))

    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            await_numbers(interpolate(target["expr"]))
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        await_numbers(f"{interpolate(selector)} unless on ({label}) vector(0)")

    for rule in RULES:
        for selector in re.findall(r"(?:freshet_\w+|\bup\b)(?:\{[^}]*\})?", rule["expr"]):
            await_numbers(selector)
        for limits in re.findall(r'limit=~"(.*)"', rule["expr"]):
            for limit in limits.split("|"):
                await_numbers(f'freshet_limit_exceeded_total{{limit="{limit}"}}')
