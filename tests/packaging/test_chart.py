"""The Helm chart, as Helm, a real API server and freshet see it."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
import yaml

from cluster import control_plane
from lab import Lab, free_port, freshet_program
from shell import ROOT, run

CHART = ROOT / "packaging/helm/freshet"
LEAST = {"image": {"repository": "registry.example/freshet"},
         "config": {"upstream": {"urls": ["http://prometheus:9090"]}}}
EVERY_OPTION = yaml.safe_load(Path(__file__).with_name("every-option.yaml").read_text())
FEWEST_OPTIONS = {**LEAST, "grpc": {"enabled": False}, "podDisruptionBudget": {"enabled": False},
                  "replicaCount": 1, "config": {"remote_write": True}}
each_set_of_values = pytest.mark.parametrize(
    "values", [LEAST, EVERY_OPTION, FEWEST_OPTIONS], ids=["default", "every", "fewest"])


def helm(arguments, values):
    return run(f"helm {arguments} {CHART} --namespace monitoring --values -",
               stdin=json.dumps(values), KUBECONFIG=os.devnull)


def render(values):
    objects = yaml.safe_load_all(helm("template freshet", values))
    return {item["kind"]: item for item in objects if item}


def with_config(**config):
    return {**LEAST, "config": {**LEAST["config"], **config}}


def config_of(objects):
    return objects["ConfigMap"]["data"]["freshet.yaml"]


def pod_of(objects):
    template = objects["Deployment"]["spec"]["template"]
    return {"apiVersion": "v1", "kind": "Pod", "spec": template["spec"],
            "metadata": {**template["metadata"], "name": "freshet"}}


def run_freshet(command, objects):
    """With the pod's own flags, and its configuration on standard input."""
    (container,) = pod_of(objects)["spec"]["containers"]
    flags = [flag for flag in container["args"] if not flag.startswith("--config=")]
    return run(f"{freshet_program()} {command} {shlex.join(flags)}", stdin=config_of(objects))


@pytest.fixture(scope="module")
def dry_run(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as kubectl:
        yield lambda *objects: kubectl(
            "apply --dry-run=server --validate=strict --warnings-as-errors --filename -",
            yaml.safe_dump_all(objects))


@each_set_of_values
def test_helm_lint(values):
    helm("lint --strict", values)


@each_set_of_values
def test_the_api_server_accepts_it(dry_run, values):
    objects = render(values)
    # Pod Security is enforced on pods alone.
    assert len(dry_run(*objects.values(), pod_of(objects)).splitlines()) == len(objects) + 1


def test_the_api_server_does_enforce_pod_security(dry_run):
    with pytest.raises(AssertionError, match='violates PodSecurity "restricted'):
        dry_run(pod_of(render({**LEAST, "podSecurityContext": {"runAsNonRoot": False}})))


@each_set_of_values
def test_freshet_accepts_the_configuration(values):
    objects = render(values)
    assert "[]" not in config_of(objects)
    run_freshet("check /dev/stdin", objects)


def test_a_file_reaches_freshet_unchanged():
    texts = [path.read_text() for path in ROOT.glob("examples/*/freshet.yaml")]
    texts += re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/operations.md").read_text())
    texts.append("\ufeffupstream:\r\n  urls: [http://a]\r\n  http_headers: {X: {values: [007]}}")
    for text in texts:
        objects = render({"image": LEAST["image"], "configFile": text})
        assert config_of(objects) == text
        run_freshet("check /dev/stdin", objects)


def test_the_defaults():
    objects = render(LEAST)
    assert set(objects) == {"ConfigMap", "Deployment", "PodDisruptionBudget", "Service"}
    assert objects["Deployment"]["spec"]["replicas"] == 2
    (container,) = pod_of(objects)["spec"]["containers"]
    assert container["securityContext"]["readOnlyRootFilesystem"]


def test_every_option_takes_effect():
    objects = render(EVERY_OPTION)
    assert set(objects) - set(render(LEAST)) == {"NetworkPolicy", "ServiceMonitor"}
    assert objects["NetworkPolicy"]["spec"]["policyTypes"] == ["Ingress", "Egress"]
    assert objects["ServiceMonitor"]["metadata"]["labels"]["release"] == "prometheus"
    assert objects["ServiceMonitor"]["spec"]["endpoints"] == [
        {"port": "http", "scheme": "https", "honorLabels": True, "interval": "15s"}]

    pod = pod_of(objects)["spec"]
    for key in ["imagePullSecrets", "priorityClassName", "nodeSelector", "tolerations", "affinity",
                "topologySpreadConstraints"]:
        assert pod[key] == EVERY_OPTION[key]
    (container,) = pod["containers"]
    assert container["image"] == "registry.example/freshet:1.10"
    assert container["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"
    assert container["lifecycle"]["preStop"]["exec"]["command"] == ["sleep", "10"]

    config = yaml.safe_load(config_of(objects))
    config_flag, *address_flags = container["args"]
    assert address_flags == ["--listen=[::]:8490", "--grpc-listen=[::]:8491"]
    assert [port["containerPort"] for port in container["ports"]] == [8490, 8491]
    assert config["signals"] == [
        {key: value for key, value in EVERY_OPTION["config"]["signals"][0].items() if value != []}]
    named = [config_flag.removeprefix("--config="), *config["server"]["tls_config"].values(),
             config["upstream"]["authorization"]["credentials_file"]]
    assert set(map(os.path.dirname, named)) == {
        mount["mountPath"] for mount in container["volumeMounts"]}


@pytest.mark.parametrize("trigger, key, form", [
    ("prometheus", "serverAddress", "http://{name}.{namespace}.svc:{http}"),
    ("external", "scalerAddress", "{name}.{namespace}.svc:{grpc}"),
])
def test_the_service_is_where_freshet_keda_points(trigger, key, form):
    objects = render(with_config(signals=[{"name": "total", "input": "x", "aggregation": "sum"}]))
    scaled_object = yaml.safe_load(
        run_freshet(f"keda total --config /dev/stdin --threshold 1 --trigger {trigger}", objects))
    service = objects["Service"]
    ports = {port["name"]: port["port"] for port in service["spec"]["ports"]}
    assert scaled_object["spec"]["triggers"][0]["metadata"][key] == form.format(
        **service["metadata"], **ports)


@pytest.mark.parametrize("values, message", [
    ({"config": LEAST["config"]}, "image.repository is required"),
    ({"image": LEAST["image"]}, "config.upstream.urls is required"),
    ({**LEAST, "config": {"remote_write": True}}, "set replicaCount to 1"),
    (with_config(listen=":80"), "listen has another port than the Service"),
    ({**LEAST, "configFile": "remote_write: true"}, "not both"),
    ({"image": LEAST["image"], "configFile": "freshet.yaml"}, "give it with --set-file"),
    (with_config(server={"bearer_tokens": ["x"]}), "must hold no secret"),
    (with_config(server={"basic_auth_users": [{"username": "a", "password": "x"}]}), "no secret"),
])
def test_wrong_values_are_refused_with_the_cause(values, message):
    with pytest.raises(AssertionError, match=message):
        render(values)


def project(volume, version, config):
    """Updates a ConfigMap's volume as the kubelet does, by swapping a link to a folder."""
    (volume / version).mkdir()
    (volume / version / "freshet.yaml").write_text(config)
    (volume / "..data_tmp").symlink_to(version)
    (volume / "..data_tmp").rename(volume / "..data")


def test_a_changed_configuration_applies_without_a_restart(tmp_path):
    with Lab() as lab:
        fleet = lab.fleet()
        fleet.add_all({"a": {"queue": 3}, "b": {"queue": 4}})
        upstream = {"urls": [lab.prometheus(fleet).url]}
        before, after = (
            render(with_config(upstream=upstream,
                               signals=[{"name": "load", "input": "queue", "aggregation": kind}]))
            for kind in ["sum", "max"])
        assert before["Deployment"] == after["Deployment"]
        (container,) = pod_of(before)["spec"]["containers"]
        assert not any("subPath" in mount for mount in container["volumeMounts"])

        project(tmp_path, "..1", config_of(before))
        (tmp_path / "freshet.yaml").symlink_to("..data/freshet.yaml")
        freshet = lab.freshet(
            flags=["--config", str(tmp_path / "freshet.yaml"),
                   "--grpc-listen", f"127.0.0.1:{free_port()}"],
            ready_path=container["readinessProbe"]["httpGet"]["path"])
        assert freshet.get(container["livenessProbe"]["httpGet"]["path"]).status == 200
        freshet.await_value("load", 7)
        project(tmp_path, "..2", config_of(after))
        freshet.await_value("load", 4)
