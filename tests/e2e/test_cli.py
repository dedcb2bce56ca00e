"""The commands that need no network, and the files that are made with them."""
import json
import re
import shlex
import subprocess

import pytest
import yaml

from commands import ROOT, output, run
from lab import freshet_program

EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/scaledobject.yaml"))
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)

SIGNALS = """\
upstream: {urls: [http://prometheus:9090]}
signals:
  - {name: total, input: x, aggregation: sum}
  - {name: mean, input: x, aggregation: avg}
  - {name: pods, input: x, aggregation: count}
  - {name: grouped, input: x, aggregation: weighted_sum, by: [model], absent: zero}
  - {name: wanted, input: x, aggregation: sum, replicas: {target: 10}}
  - {name: double, expr: total * 2}
  - {name: of_totals, saturation: {total: 3}}
  - {name: of_means, saturation: {mean: 3}}
  - {name: mixed, saturation: {total: 3, mean: 3}}
"""


def keda(arguments, folder):
    return yaml.safe_load(output(f"keda --config freshet.yaml {arguments}", folder))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "freshet.yaml").write_text(SIGNALS)
    return tmp_path


def test_help_and_version():
    assert re.fullmatch(r"freshet \d+\.\d+\.\d+\n", output("--version"))
    assert "freshet check" in output("--help")
    assert "--threshold" in output("keda --help")


def test_a_failed_write_exits_1():
    with open("/dev/full", "w") as full:
        result = subprocess.run([freshet_program(), "schema"], stdout=full, stderr=subprocess.PIPE,
                                text=True)
    assert result.returncode == 1
    assert "cannot write" in result.stderr


@pytest.mark.parametrize("arguments, message", [
    ("chek", "unknown command `chek`"),
    ("http://user:hunter2@prometheus", "a URL after --upstream"),
    ("--password=hunter2", "unknown flag --password;"),
    ("explain x --password hunter2", "unknown flag --password;"),
    ("--c=hunter2", "unknown flag --c;"),
    ("--conf", "unknown flag --conf;"),
    ("--vers", "unknown flag --vers;"),
    ("--vers=hunter2", "unknown flag --vers;"),
    ("--help=1", "--help takes no value"),
    ("-config x", "two hyphens"),
    ("check", "takes one FILE"),
    ("check nowhere.yaml", "nowhere.yaml: No such file"),
    ("check .", "Is a directory"),
    ("check /dev/zero", "larger than 16 MiB"),
    ("check freshet.yaml --json", "--json is not a flag of this command"),
    ("check freshet.yaml --listen", "--listen needs its HOST:PORT"),
    ("check freshet.yaml --listen a:1 --listen a:2", "given twice"),
    ("check freshet.yaml --upstream http://u:hunter2@p", "--upstream: a URL must not hold"),
    ("keda total", "needs --config"),
    *((f"keda --config freshet.yaml {arguments}", message) for arguments, message in [
        ("nothing", "no signal named `nothing`"),
        ("total", "needs --threshold"),
        ("total --threshold 0", "above 0"),
        ("total --threshold 1 --metric-type Value", "only as AverageValue"),
        ("total --threshold 1 --label a=b", "not in the `by`"),
        ("total --threshold 1 --target Web", "Kubernetes name"),
        ("total --threshold 1 --trigger external", "grpc_listen"),
        ("total --threshold 1 --server-address freshet:9490", "http(s)://"),
        ("grouped --threshold 1", "--label model=VALUE"),
        ("wanted --threshold 10", "replica count already"),
        ("pods --threshold 1", "needs --metric-type"),
        ("double --threshold 1", "needs --metric-type"),
        ("mixed", "weighted_sum"),
    ]),
])
def test_usage_errors_exit_2(folder, arguments, message):
    result = run(arguments, folder)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize("arguments, metric_type, threshold", [
    ("total --threshold 2.5", "AverageValue", "2.5"),
    ("mean --threshold 70", "Value", "70"),
    ("wanted", "AverageValue", "1"),
    ("of_totals", "AverageValue", "100"),
    ("of_means --threshold 80", "Value", "80"),
    ("double --threshold 1 --metric-type value", "Value", "1"),
])
def test_keda_chooses_type_and_threshold(folder, arguments, metric_type, threshold):
    spec = keda(arguments, folder)["spec"]
    trigger, = spec["triggers"]
    assert (trigger["metricType"], trigger["metadata"]["threshold"]) == (metric_type, threshold)
    assert spec["minReplicaCount"] == 1
    assert spec["fallback"]["behavior"] == "currentReplicasIfHigher"


def test_keda_keeps_names_and_label_values_as_text(folder):
    label = shlex.quote("model=it's \"a\": #1\n")
    scaled = keda(f"grouped --threshold 1 --target no --namespace 123 --label {label} "
                  "--trigger external --server-address freshet:9491", folder)
    assert scaled["metadata"] == {"name": "no", "namespace": "123"}
    assert scaled["spec"]["minReplicaCount"] == 0
    metadata = scaled["spec"]["triggers"][0]["metadata"]
    assert metadata["scalerAddress"] == "freshet:9491"
    assert json.loads(re.fullmatch(r"grouped\{model=(.*)\}", metadata["query"])[1]) == \
        "it's \"a\": #1\n"


@pytest.mark.parametrize("text, is_valid", [
    ("guard: {max_age: 0}", True),
    ("signals: [{name: a, input: x, aggregation: SUM, by: model}]", True),
    ("histroy: 1m", False),
    ("history: 60", False),
    ("limits: {connections: 0}", False),
    ("server: {bearer_tokens: []}", False),
    ("signals: [{name: a, input: x, aggregation: mean}]", False),
    ("signals: [{name: a, input: x, aggregation: avg, weight: w}]", False),
])
def test_the_schema_agrees_with_the_loader(folder, settings_schema, text, is_valid):
    (folder / "freshet.yaml").write_text(text)
    assert settings_schema.is_valid(yaml.safe_load(text)) == is_valid
    assert run("check freshet.yaml --upstream http://p", folder).returncode == (not is_valid) * 2


@each_example
def test_an_example_is_valid(example, settings_schema):
    assert output("check freshet.yaml", example).startswith("freshet.yaml: valid")
    settings_schema.validate(yaml.safe_load((example / "freshet.yaml").read_text()))


@each_example
def test_an_example_has_the_scaled_object_that_keda_prints(example, scaled_object_schema):
    committed = (example / "scaledobject.yaml").read_text()
    printed = output(re.search(r"^# freshet (keda .*)$", committed, re.M)[1], example)
    assert printed in committed
    scaled_object_schema.validate(yaml.safe_load(printed))
    scaled_object_schema.validate(yaml.safe_load(committed))
