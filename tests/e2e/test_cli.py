"""The commands that need no network, and the files that are made with them."""
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
FRESHET = Path(os.environ.get("FRESHET", ROOT / "freshet")).resolve()
DATA = Path(os.environ.get("FRESHET_TEST_DATA", ROOT.parent / "shared" / "data"))
MANUAL = (ROOT / "docs" / "configuration.md").read_text()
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


def run(arguments, folder):
    return subprocess.run([FRESHET, *shlex.split(arguments)], cwd=folder, capture_output=True,
                          text=True, timeout=60)


def output(arguments, folder=ROOT):
    result = run(arguments, folder)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def keda(arguments, folder):
    return yaml.safe_load(output(f"keda --config freshet.yaml {arguments}", folder))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "freshet.yaml").write_text(SIGNALS)
    return tmp_path


def forbid_unknown_fields(schema):
    """Kubernetes drops a field that the schema lacks, so a misspelt one must fail here."""
    if "properties" in schema:
        schema["additionalProperties"] = False
        for child in schema["properties"].values():
            forbid_unknown_fields(child)
    if "items" in schema:
        forbid_unknown_fields(schema["items"])
    return schema


@pytest.fixture(scope="module")
def scaled_object_schema():
    path = DATA / "keda.sh_scaledobjects.yaml"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    version = yaml.safe_load(path.read_text())["spec"]["versions"][0]
    return jsonschema.Draft4Validator(forbid_unknown_fields(version["schema"]["openAPIV3Schema"]))


@pytest.fixture(scope="module")
def settings_schema():
    schema = json.loads(output("schema"))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_help_and_version():
    assert re.fullmatch(r"freshet \d+\.\d+\.\d+\n", output("--version"))
    assert "freshet check" in output("--help")
    assert "--threshold" in output("keda --help")


def test_a_failed_write_exits_1():
    with open("/dev/full", "w") as full:
        result = subprocess.run([FRESHET, "schema"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write" in result.stderr


@pytest.mark.parametrize("arguments, message", [
    ("chek", "unknown command `chek`"),
    ("http://user:hunter2@prometheus", "a URL after --upstream"),
    ("--password=hunter2", "unknown flag --password;"),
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_error_names_file_line_and_key_however_the_file_is_saved(folder, encoding, newline):
    text = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)[0].replace("aggregation", "agregation")
    (folder / "freshet.yaml").write_bytes(text.replace("\n", newline).encode(encoding))
    result = run("check freshet.yaml", folder)
    assert result.returncode == 2
    assert result.stderr.startswith("freshet: freshet.yaml:7: signals[llm_queue].agregation: ")
    assert result.stderr in MANUAL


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


def test_the_schema_and_the_reference_are_current():
    assert (ROOT / "docs" / "freshet.schema.json").read_text() == output("schema")
    assert MANUAL.split("-->\n\n")[1] == output("schema --markdown")


def test_each_configuration_for_an_upstream_is_valid(folder):
    texts = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "upstreams.md").read_text(), re.S)
    assert texts
    for text in texts:
        (folder / "freshet.yaml").write_text(text)
        assert output("check freshet.yaml", folder).startswith("freshet.yaml: valid")


def test_the_keda_recipes_work(folder, scaled_object_schema):
    page = (ROOT / "docs" / "keda.md").read_text()
    printed, compared = None, 0
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        if language == "sh":
            printed = yaml.safe_load(output(text.removeprefix("freshet "), folder))
        elif "kind: ScaledObject" in text:
            scaled_object_schema.validate(yaml.safe_load(text))
            assert printed in (None, yaml.safe_load(text))
            compared += printed is not None
        else:
            (folder / "freshet.yaml").write_text(text)
            output("check freshet.yaml", folder)
    assert compared == 2


def test_the_manual_works(folder, settings_schema):
    command = re.search(r"^freshet (keda .*)$", MANUAL, re.M)[1]
    for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.S):
        (folder / "freshet.yaml").write_text(text)
        settings_schema.validate(yaml.safe_load(text))
        assert 'llm_queue{model_name="llama"}' in output(command, folder)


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
