import json
import os
from pathlib import Path

import jsonschema
import pytest
import yaml

from commands import ROOT, output
from lab import Lab
from workload import equal_pods

DATA = Path(os.environ.get("FRESHET_TEST_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture
def lab():
    """Servers for one test. At its end, each freshet must exit cleanly."""
    with Lab() as lab:
        yield lab
        # pytest shows this only for a test that failed.
        for server in lab.servers:
            print(f"--- {server.folder.name}", *server.log.splitlines()[-40:], sep="\n")


@pytest.fixture
def fleet(lab):
    return lab.fleet()


@pytest.fixture
def prometheus(lab, fleet):
    """It has scraped three equal pods."""
    equal_pods(fleet)
    server = lab.prometheus(fleet)
    server.await_value("sum(queue)", 30)
    return server


def forbid_unknown_fields(schema):
    """Kubernetes drops a field that the schema lacks, so a misspelt one must fail here."""
    if "properties" in schema:
        schema["additionalProperties"] = False
        for child in schema["properties"].values():
            forbid_unknown_fields(child)
    if "items" in schema:
        forbid_unknown_fields(schema["items"])
    return schema


@pytest.fixture(scope="session")
def scaled_object_schema():
    path = DATA / "keda.sh_scaledobjects.yaml"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    version = yaml.safe_load(path.read_text())["spec"]["versions"][0]
    return jsonschema.Draft4Validator(forbid_unknown_fields(version["schema"]["openAPIV3Schema"]))


@pytest.fixture(scope="session")
def settings_schema():
    schema = json.loads(output("schema"))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)
