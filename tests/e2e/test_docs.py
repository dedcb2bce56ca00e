"""Each block, command and link in the documentation, and its tables of what freshet serves."""
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import closing

import pytest
import yaml

from commands import ROOT, output, run
from lab import eventually, find_program
from lab.scaler import Scaler, grpc_flags
from manual import PAGES, anchors, blocks, commands, prose, read, rows, settings_before, spans
from workload import is_refused

API = "docs/api.md"
CONFIGURATION = "docs/configuration.md"
KEDA = "docs/keda.md"
OPERATIONS = "docs/operations.md"
QUEUE = 'vllm:num_requests_waiting{model_name="llama"}'
LLM_QUEUE = 'llm_queue{model_name="llama"}'
AUTOMAKE_TARGETS = {"check", "clean", "dist", "distcheck", "install", "uninstall"}

# These have a test each, which takes the page's only block of the kind.
SINGLE_BLOCKS = {("README.md", "diff"), (API, "json"), (CONFIGURATION, "text"),
                 (OPERATIONS, "logfmt"), ("docs/architecture.md", "mermaid")}

each_page = pytest.mark.parametrize("page", PAGES)


def each_block(kind):
    found = [block for page in PAGES for block in blocks(page, kind)]
    assert found
    return pytest.mark.parametrize("block", found, ids=str)


def only_block(page, kind):
    assert (page, kind) in SINGLE_BLOCKS
    (block,) = blocks(page, kind)
    return block.text


def stdout_of(*command):
    environment = {**os.environ, "PYTHONPATH": "examples:tests", "no_proxy": "*"}
    return subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True,
                          timeout=60, check=True).stdout


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


def run_with(settings, words, folder):
    (folder / "freshet.yaml").write_text(settings)
    return output(shlex.join(words), folder)


@each_page
def test_each_block_is_of_a_kind_that_is_checked(page):
    assert not re.search("```|~~~", prose(page))
    for block in blocks(page):
        is_common = block.kind in ("settings", "scaled object", "prometheus", "sh")
        assert is_common or (page, block.kind) in SINGLE_BLOCKS, f"nothing checks {block}"


@each_page
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?://)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


# Configurations


@each_block("settings")
def test_a_configuration_is_valid(block, tmp_path, settings_schema):
    report = run_with(block.text, ["check", "freshet.yaml"], tmp_path)
    assert report.startswith("freshet.yaml: valid")
    settings_schema.validate(yaml.safe_load(block.text))


@each_block("scaled object")
def test_a_scaled_object_is_valid(block, scaled_object_schema):
    scaled_object_schema.validate(yaml.safe_load(block.text))


@each_block("prometheus")
def test_a_configuration_of_prometheus_is_valid(block, tmp_path):
    (tmp_path / "prometheus.yml").write_text(block.text)
    stdout_of(find_program("promtool"), "check", "config", tmp_path / "prometheus.yml")


def test_the_schema_and_the_reference_are_current():
    assert read("docs/freshet.schema.json") == output("schema")
    assert read(CONFIGURATION).split("-->\n\n")[1] == output("schema --markdown")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_error_names_file_line_and_key_however_the_file_is_saved(tmp_path, encoding, newline):
    text = blocks(CONFIGURATION, "settings")[0].text.replace("aggregation", "agregation")
    (tmp_path / "freshet.yaml").write_bytes(text.replace("\n", newline).encode(encoding))
    result = run("check freshet.yaml", tmp_path)
    assert result.returncode == 2
    assert result.stderr.startswith("freshet: freshet.yaml:7: signals[llm_queue].agregation: ")
    assert result.stderr == only_block(CONFIGURATION, "text")


def test_the_readme_changes_one_line_of_a_trigger(scaled_object_schema):
    lines = only_block("README.md", "diff").splitlines()
    assert [line[0] for line in lines if "serverAddress" in line or line[0] != " "] == ["-", "+"]
    for other_side in "-+":
        spec = yaml.safe_load("\n".join(line[1:] for line in lines if line[0] != other_side))
        scaled_object_schema.validate({"spec": {"scaleTargetRef": {"name": "worker"}, **spec}})


def test_the_diagram_names_parts_that_exist():
    diagram = only_block("docs/architecture.md", "mermaid")
    nodes = set(re.findall(r"--> (\w+)", diagram)) - set(re.findall(r"(\w+)\[\(?[A-Z]", diagram))
    assert nodes and nodes <= {path.stem for path in ROOT.glob("src/**/*")}


# Commands. Those that install or need a cluster are only checked here; see tests/packaging.


def check_freshet(words):
    command = words[0] if words and not words[0].startswith("-") else ""
    assert not command or f"  freshet {command} " in output("--help")
    assert flags_in(" ".join(words)) <= flags_in(output(f"{command} --help"))


def check_script(name, words):
    assert os.access(ROOT / name, os.X_OK)
    if words:
        # The scripts that run a Python module would first install and build.
        module = re.search(r"python3 -m (\w+) \"\$@\"", read(name))
        usage = stdout_of(*([sys.executable, "-m", module[1]] if module else [name]), "--help")
        own = words[:words.index("--")] if "--" in words else words
        named = {word for word in own if not word.isdigit()} - {"--help"}
        assert named <= set(re.findall(r"[\w-]+", usage))


def check_make(words):
    rules = read("Makefile.am") + "".join(path.read_text() for path in ROOT.glob("*/*.mk"))
    targets = {word for word in words if "=" not in word and not word.startswith("-")}
    assert targets <= AUTOMAKE_TARGETS | set(re.findall(r"^([\w-]+):", rules, re.M))


def check_autoreconf(words):
    assert set(words) <= {"--install", "-fi"} and (ROOT / "configure.ac").exists()


def check_configure(words):
    assert flags_in(" ".join(words)) <= flags_in(read("configure.ac")) | {"--sysconfdir"}


def check_apt_get(words):
    package = re.search(r"^Package: (.*)", read("debian/control"), re.M)[1]
    assert words in (["build-dep", "."], ["install", f"../{package}_*.deb"])


def check_dpkg_buildpackage(words):
    tested = "".join(path.read_text() for path in ROOT.glob("tests/packaging/*.py"))
    assert set(words) <= set(re.findall(r"--[\w=-]+", tested))


def check_docker(words):
    image = output("--version").strip().replace(" ", ":")
    rest = words[words.index(image) + 1:]
    if words[0] == "build":
        assert (ROOT / rest[0] / "Dockerfile").exists()
    else:
        check_freshet(rest)


def check_helm(words):
    (chart,) = (word for word in words if (ROOT / word / "Chart.yaml").exists())
    for flag, setting in zip(words, words[1:]):
        if flag.startswith("--set"):
            values = yaml.safe_load(read(f"{chart}/values.yaml"))
            for key in setting.partition("=")[0].split("."):
                values = values[key]


CHECKS = {
    "freshet": check_freshet, "make": check_make, "autoreconf": check_autoreconf,
    "./configure": check_configure, "apt-get": check_apt_get, "docker": check_docker,
    "dpkg-buildpackage": check_dpkg_buildpackage, "helm": check_helm,
}


def check_command(program, *words):
    if program.startswith("scripts/"):
        check_script(program, list(words))
    else:
        assert program in CHECKS, f"nothing checks {program}"
        CHECKS[program](list(words))


def calls_freshet(words):
    return words[0] == "curl" or words[:2] in (["freshet", "explain"], ["freshet", "advise"])


@each_block("sh")
def test_the_commands_of_a_block(block):
    for words in commands(block.text):
        if calls_freshet(words):
            assert block.page in (API, KEDA), "only those pages' calls are made"
        else:
            check_command(*words)


@each_page
def test_the_commands_in_the_text(page):
    for span in spans(prose(page)):
        if re.match(r"(freshet|make) |scripts/", span):
            for words in commands(span):
                check_command(*words)


def test_the_client_flags_are_all_listed():
    listed = flags_in(" ".join(row[0] for row in rows(API, "Flags"))) | {"--help", "--version"}
    assert listed == flags_in(output("explain --help")) == flags_in(output("advise --help"))


def test_keda_prints_the_objects_of_the_recipes(tmp_path):
    page = blocks(KEDA)
    recipes = [pair for pair in zip(page, page[1:]) if pair[0].text.startswith("freshet keda")]
    assert len(recipes) == 2
    for command, shown in recipes:
        printed = run_with(settings_before(command), shlex.split(command.text)[1:], tmp_path)
        assert yaml.safe_load(printed) == yaml.safe_load(shown.text)
    for block in blocks(CONFIGURATION, "settings"):
        assert LLM_QUEUE in run_with(block.text, shlex.split(recipes[0][0].text)[1:], tmp_path)


# Against running servers


@pytest.fixture
def start(lab, fleet):
    """Starts a configuration as it is written, but for its addresses. Every total is 12."""
    fleet.add_all({name: {QUEUE: 4, "router_queued_requests": 4} for name in "abc"})
    prometheus = lab.prometheus(fleet)
    return lambda settings: lab.freshet(prometheus, config=settings, flags=grpc_flags())


def calls_on(page):
    return [words for block in blocks(page, "sh") for words in commands(block.text)
            if calls_freshet(words)]


def call(words, freshet):
    if words[0] == "freshet":
        return output(shlex.join([*words[1:], "--url", freshet.url]))
    assert words[1].startswith("http://127.0.0.1:9490/")
    return stdout_of("curl", words[1].replace("http://127.0.0.1:9490", freshet.url), *words[2:])


def test_the_recipes_answer_their_triggers(start):
    servers = []
    for block in blocks(KEDA, "scaled object"):
        freshet = start(settings_before(block))
        servers.append(freshet)
        (trigger,) = yaml.safe_load(block.text)["spec"]["triggers"]
        metadata = trigger["metadata"]
        freshet.await_value(metadata["query"], 12)
        if trigger["type"] != "prometheus":
            with closing(Scaler(freshet)) as scaler:
                assert scaler.metric(**metadata).metricValueFloat == 12
                assert scaler.metric_spec(**metadata).targetSizeFloat == 5
                assert next(scaler.stream(**metadata))

    explanation, advice = (call(words, servers[0]) for words in calls_on(KEDA))
    assert "Answer   12 (" in explanation
    assert f"sum({QUEUE})  (guarded" in advice


def shape_of(value):
    if isinstance(value, dict):
        return {key: shape_of(each) for key, each in value.items()}
    if isinstance(value, list):
        return [shape_of(each) for each in value]
    return value if isinstance(value, str) else "a number"


def check_calls(freshet):
    reply, explanation, advice = (call(words, freshet) for words in calls_on(API))
    assert shape_of(json.loads(reply)) == shape_of(json.loads(only_block(API, "json")))
    assert "Answer   12 (" in explanation
    assert f"{LLM_QUEUE}  (signal" in advice


def check_paths(freshet):
    listed = {path: row for row in rows(API, "Path | Methods") for path in spans(row[0])}
    # A server cannot be asked for all its paths, so they come from its table.
    table = read("src/api/routes.c").replace('LABEL_PREFIX "*" LABEL_SUFFIX',
                                             '"/api/v1/label/NAME/values"')
    assert set(listed) == set(re.findall(r'^    \{"?([^",]+)"?, [GP]', table, re.M))
    for path, (_, methods, is_raw, _) in listed.items():
        reply = freshet.request("DELETE", path)
        assert reply.status == 405, path
        assert reply.headers["Allow"] == methods.replace("GET", "GET, HEAD"), path
        assert freshet.request("DELETE", f"/raw{path}").status == {"yes": 405, "no": 404}[is_raw]


def check_headers(freshet):
    served = {name for query in (LLM_QUEUE, f"sum({QUEUE})", "1")
              for name in freshet.poll(query).headers if name.startswith("Freshet-")}
    assert served == {spans(row[0])[0] for row in rows(API, "Header")}


def check_metrics(freshet):
    metrics = freshet.metrics()
    types = dict(re.findall(r"^# TYPE (freshet_\w+) (\w+)", metrics.text, re.M))
    listed = {spans(row[0])[0]: row for row in rows(API, "Metric")}
    assert {name: row[1] for name, row in listed.items()} == types
    for name, (_, kind, labels, meaning) in listed.items():
        samples = metrics.select(f"{name}_count" if kind == "histogram" else name)
        assert set(samples[0].labels) - {"model_name"} == set(spans(labels)), name
        if labels and spans(meaning):
            assert {each.labels[spans(labels)[0]] for each in samples} == set(spans(meaning)), name

    limits = {each.labels["limit"] for each in metrics.select("freshet_limit_exceeded_total")}
    assert limits == {spans(row[3])[0] for row in rows("docs/failures.md", "Limit")}
    for page in PAGES:
        assert set(re.findall(r"`(?:\w+\()?(freshet_\w+)", prose(page))) <= set(types), page


def check_log(freshet, fleet):
    def shapes(log):
        lines = [shlex.split(line) for line in log.splitlines() if 'msg="refusal ' in line]
        return {tuple(field if field.startswith(("level=", "msg=")) else field.partition("=")[0]
                      for field in line) for line in lines}

    query = 'llm_queue{model_name="late"}'
    assert is_refused(freshet.poll(query))
    next(iter(fleet)).set(QUEUE.replace("llama", "late"), 1)
    freshet.await_value(query, 1)
    shown = shapes(only_block(OPERATIONS, "logfmt"))
    assert len(shown) == 2
    eventually(lambda: shapes(freshet.log), lambda logged: logged == shown)


def test_the_api_is_as_described(start, fleet):
    freshet = start(blocks("README.md", "settings")[0].text)
    freshet.await_value(LLM_QUEUE, 12)
    freshet.await_value(f"sum({QUEUE})", 12)
    check_calls(freshet)
    check_paths(freshet)
    check_headers(freshet)
    check_metrics(freshet)
    check_log(freshet, fleet)


def test_the_functions_are_those_that_are_evaluated():
    listed = {name for kind, names in rows(API, "Kind") if kind != "Operators"
              for name in spans(names)}
    assert listed == set(re.findall(r'\{"(\w+)",[^}]*\.method', read("src/promql/language.c")))
