"""Each configuration in examples/, asked what its own ScaledObject asks."""

import math
from pathlib import Path

import pytest
import yaml

from lab import eventually, free_port, throughout
from workload import is_refused

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


class Trigger:
    def __init__(self, freshet, trigger):
        self.freshet = freshet
        self.query = trigger["metadata"]["query"]
        self.threshold = float(trigger["metadata"]["threshold"])
        self.is_total = trigger["metricType"] == "AverageValue"

    def poll(self):
        return self.freshet.poll(self.query)

    def await_value(self, value, share=1e-9):
        wanted = pytest.approx(value, rel=share)
        return eventually(self.poll, lambda now: now.value == wanted)

    def replicas(self, current):
        """What the HPA asks for."""
        return math.ceil(self.poll().value / self.threshold * (1 if self.is_total else current))


@pytest.fixture
def run(lab, fleet):
    """Starts an example as it is written, but for its addresses, and returns its triggers."""

    def run(name):
        folder = EXAMPLES / name
        freshet = lab.freshet(
            lab.prometheus(fleet),
            config=(folder / "freshet.yaml").read_text(),
            flags=["--grpc-listen", f"127.0.0.1:{free_port()}"],
        )
        scaled_object = yaml.safe_load((folder / "scaledobject.yaml").read_text())
        return [Trigger(freshet, each) for each in scaled_object["spec"]["triggers"]]

    return run


def test_gpu_pools(fleet, run):
    large = fleet.add("a", {"pool_gpu_utilization": 60, "pool_ready_replicas": 2}, pool="a")
    fleet.add("b", {"pool_gpu_utilization": 90, "pool_ready_replicas": 1}, pool="b")
    (load,) = run("gpu-pools")

    load.await_value(210)
    assert load.replicas(current=3) == 3
    load.freshet.await_value("gpu_utilization", 70)

    large.set("pool_ready_replicas", 5)
    load.await_value(390)
    assert load.replicas(current=6) == 6


def test_vllm_saturation(fleet, run):
    def set_engines(pod, model, waiting, cache):
        for engine in range(2):
            labels = f'{{model_name="{model}",engine="{engine}"}}'
            pod.set(f"vllm:num_requests_waiting{labels}", waiting)
            pod.set(f"vllm:kv_cache_usage_perc{labels}", cache)

    first, second, other = fleet.add_all({"a": {}, "b": {}, "c": {}})
    set_engines(first, "llama", 0, 0.84)
    set_engines(second, "llama", 1, 0.91)
    set_engines(other, "mistral", 50, 1)
    (saturation,) = run("vllm-saturation")

    saturation.await_value(100 * (0.84 + 0.91) / 0.7)
    assert saturation.replicas(current=2) == 3

    set_engines(first, "llama", 5, 0.84)
    saturation.await_value(100 * (10 + 2) / 3)
    assert saturation.replicas(current=2) == 4


def test_activator(lab, fleet, run):
    revision = {"revision": "app-v1"}
    activator = fleet.add("activator", {"concurrent_requests": 100, "ready_pods": 8}, **revision)
    fleet.add("a", {"concurrent_requests": 9, "proxied_concurrent_requests": 6}, **revision)
    fleet.add("b", {"concurrent_requests": 6, "proxied_concurrent_requests": 4}, **revision)
    (replicas,) = run("activator")

    replicas.await_value(11)
    assert replicas.replicas(current=8) == 11

    (example,) = yaml.safe_load(replicas.freshet.config_file.read_text())["signals"]
    plain = {key: value for key, value in example.items() if key not in ("window", "replicas")}
    lab.freshet(lab.servers[0], signals=[plain]).await_value(replicas.query, 105)

    # Long before the mean of a minute could get there.
    activator.set("concurrent_requests", 995)
    replicas.await_value(100)


@pytest.mark.parametrize("load, p95", [(100, 0.5 + 0.5 * 15 / 20), (0, 0)], ids=["busy", "idle"])
def test_http_latency(fleet, run, load, p95):
    pods = fleet.add_all({"a": {}, "b": {}}, service="web")
    # 80% take under 0.5 s and the rest under 1 s, a bound that the pods spell differently.
    for pod, one, fast, slow in zip(pods, (1, 1.0), (0.6, 0.2), (0, 0.2)):
        pod.count("http_requests_total", load * (fast + slow))
        pod.observe("http_request_duration_seconds", {0.5: load * fast, one: load * slow})
    rate, latency = run("http-latency")

    rate.await_value(load, share=0.05)
    latency.await_value(p95, share=0.02)
    assert latency.replicas(current=2) == (4 if load else 0)
    assert set(rate.freshet.poll("http_duration_buckets").values_by("le")) >= {"1", "1.0"}

    for pod in pods:
        pod.is_failing = True
    for trigger in (latency, rate):
        eventually(trigger.poll, is_refused, meanwhile=lambda now: bool(now.value) == bool(load))
    throughout(latency.poll, is_refused, seconds=2)


def test_scale_to_zero(fleet, run):
    series = 'router_queued_requests{service="worker"}'
    router = fleet.add("router", {'router_queued_requests{service="other"}': 3})
    (demand,) = run("scale-to-zero")
    demand.await_value(0)

    router.set(series, 12)
    demand.await_value(12)
    assert demand.replicas(current=0) == 3
    router.drop(series)
    demand.await_value(0)

    router.set(series, 7)
    demand.await_value(7)
    router.is_failing = True
    eventually(demand.poll, is_refused, meanwhile=lambda now: now.value == 7)
