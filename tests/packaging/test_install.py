"""Each way to install freshet gives one that works away from its sources.

The builds are not optimized, to be quick; test_release.py makes the real ones.
"""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from lab import Lab, eventually
from shell import JOBS, ROOT, run

MAKE = f"make --jobs {JOBS}"
# These serve only somebody who has the repository.
NOT_DISTRIBUTED = re.compile(r"\.ci/|\.git")


@dataclass
class Installation:
    prefix: Path
    config: Path
    unit: Path

    @property
    def program(self):
        return self.prefix / "bin/freshet"


def in_prefix(prefix):
    return Installation(prefix, prefix / "etc/freshet/freshet.yaml",
                        prefix / "lib/systemd/system/freshet.service")


@pytest.fixture(scope="module")
def built_clone(clone):
    folder = clone()
    run(f"autoreconf --install && ./configure --prefix={folder.parent} CFLAGS=-O0 && {MAKE}",
        folder)
    return folder


@pytest.fixture(scope="module")
def tarball(built_clone):
    """Made in a tree that has been used, whose leavings must stay out."""
    run(f"{MAKE} tests/unit/wheel_test.log && /usr/bin/python3 -m compileall examples && make dist",
        built_clone)
    (path,) = built_clone.glob("freshet-*.tar.gz")
    return path


def unpack(tarball, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    run(f"tar xf {tarball}", folder)
    (source,) = folder.iterdir()
    return source


@pytest.fixture(scope="module")
def from_git(built_clone):
    run("make install", built_clone)
    return in_prefix(built_clone.parent)


@pytest.fixture(scope="module")
def from_tarball(tarball, tmp_path_factory):
    source, prefix = unpack(tarball, tmp_path_factory), tmp_path_factory.mktemp("prefix")
    run(f"./configure --prefix={prefix} CFLAGS=-O0 && {MAKE} install", source)
    shutil.rmtree(source)
    return in_prefix(prefix)


@pytest.fixture(scope="module")
def from_package(tarball, tmp_path_factory):
    source, root = unpack(tarball, tmp_path_factory), tmp_path_factory.mktemp("root")
    run(f"dpkg-buildpackage --build=binary --no-sign && dpkg -x ../freshet_*.deb {root}", source,
        DEB_BUILD_OPTIONS="noopt nocheck noautodbgsym")
    shutil.rmtree(source)
    return Installation(root / "usr", root / "etc/freshet/freshet.yaml",
                        root / "lib/systemd/system/freshet.service")


@pytest.mark.parametrize("origin", ["from_git", "from_tarball", "from_package"])
def test_it_is_complete_and_does_its_job(origin, request, monkeypatch):
    installed = request.getfixturevalue(origin)
    share = installed.prefix / "share"
    assert list(share.glob("man/man1/freshet.1*"))
    assert (share / "bash-completion/completions/freshet").is_file()
    assert (share / "freshet/freshet.schema.json").read_text() == run(f"{installed.program} schema")
    assert "@" not in re.sub("SystemCallFilter=.*", "", installed.unit.read_text())

    monkeypatch.setenv("FRESHET", str(installed.program))
    with Lab() as lab:
        fleet = lab.fleet()
        pods = {name: {'vllm:num_requests_waiting{model_name="m"}': load}
                for name, load in [("a", 3), ("b", 4)]}
        fleet.add_all(pods)
        prometheus = lab.prometheus(fleet)
        # Flags replace the addresses in the default configuration.
        default = installed.config.read_text()
        freshet = lab.freshet(prometheus, config=default)
        assert freshet.await_value("sum(vllm:num_requests_waiting)", 7).status == 200

        with_sample_signal = re.sub(r"(?m)^#(?=signals|  )", "", default)
        freshet.configure(with_sample_signal + "    max_age: 5s\n")
        assert freshet.await_value("llm_queue", 7).age >= 0
        prometheus.kill()
        eventually(lambda: freshet.poll("llm_queue"), lambda reading: reading.status == 503,
                   meanwhile=lambda reading: reading.value == 7)


def test_the_tarball_holds_what_is_tracked(repository, tarball):
    tracked = {name for name in run("git ls-files", repository).splitlines()
               if not NOT_DISTRIBUTED.match(name)}
    packed = {name.partition("/")[2] for name in run(f"tar tf {tarball}").splitlines()
              if not name.endswith("/")}
    assert tracked - packed == set()
    assert {name for name in packed - tracked if not name.startswith("build-aux/")} == {
        "Makefile.in", "aclocal.m4", "configure"}


def test_an_edited_configuration_outlives_install_and_uninstall(built_clone, tmp_path):
    def files_after(targets):
        run(f"make {targets} DESTDIR={tmp_path} prefix=/usr/local", built_clone)
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    config = in_prefix(tmp_path / "usr/local").config
    assert config in files_after("install")
    assert files_after("uninstall") == set()
    files_after("install")
    config.write_text("edited")
    assert files_after("install uninstall") == {config}
    assert config.read_text() == "edited"


def test_the_versions_agree(from_git):
    version = run(f"{from_git.program} --version").split()[1]
    assert run("dpkg-parsechangelog --show-field Version", ROOT).strip() == version
    chart = yaml.safe_load((ROOT / "packaging/helm/freshet/Chart.yaml").read_text())
    assert chart["appVersion"] == version


def test_systemd_accepts_the_unit_and_finds_it_confined(from_git):
    unit = from_git.unit
    assert f"ExecStart={from_git.program} --config {from_git.config}\n" in unit.read_text()
    # A misspelt setting is only a warning.
    assert "freshet" not in run(f"systemd-analyze verify --man=no {unit} 2>&1")
    # Exposure runs from 0 to 100, and a unit with no hardening has 96.
    run(f"systemd-analyze security --offline=yes --threshold=15 {unit}")


@pytest.fixture(scope="module")
def flags_by_command(from_git):
    """What --help shows. The command that runs the proxy is called ""."""
    def listed(pattern, command):
        return re.findall(pattern, run(f"{from_git.program} {command} --help"), re.MULTILINE)

    commands = listed(r"^ +freshet ([a-z]+) ", "")
    assert {"check", "keda"} <= set(commands)
    return {command: set(listed(r"^ +(--[a-z-]+)", command)) for command in ["", *commands]}


def test_the_manual_page_has_each_command_with_its_flags(from_git, flags_by_command):
    page = from_git.prefix / "share/man/man1/freshet.1"
    run(f"mandoc -T lint -W warning {page}")
    text = re.sub(".\b", "", run(f"mandoc -T ascii -O width=200 {page}"))
    assert str(from_git.config) in text
    body = re.search(r"(?ms)^COMMANDS$(.*?)^[A-Z]", text)[1]
    parts = re.split(r"(?m)^   freshet ?([a-z]*).*$", body)[1:]
    described = {command: set(re.findall(r"(?m)^ {7}(--[a-z-]+)", part)) | {"--help", "--version"}
                 for command, part in zip(parts[::2], parts[1::2])}
    assert described == flags_by_command


@pytest.fixture
def complete(from_git, tmp_path):
    """What Tab offers at the end of a line, in a folder that holds one file."""
    (tmp_path / "my file.yaml").touch()

    def offers(line):
        words = re.split(" |(=)", f"{from_git.program} {line}")
        words = [word for word in words if word is not None]
        return set(run(f"""
            source /usr/share/bash-completion/bash_completion
            source {from_git.prefix}/share/bash-completion/completions/freshet
            COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
            COMP_LINE={shlex.quote(f"{from_git.program} {line}")}
            COMP_POINT=${{#COMP_LINE}}
            _freshet
            for offer in "${{COMPREPLY[@]}}"; do echo "$offer"; done""", tmp_path).splitlines())

    return offers


def test_completion_has_each_command_with_its_flags(complete, flags_by_command):
    assert complete("") == set(flags_by_command) - {""}
    for command, flags in flags_by_command.items():
        assert complete(f"{command} --".lstrip()) == flags


@pytest.mark.parametrize("line, offers", [
    ("che", {"check"}),
    ("check ", {"my file.yaml"}),
    ("--config m", {"my file.yaml"}),
    ("--config=m", {"my file.yaml"}),
    ("--upstream ", set()),
    ("--log-level d", {"debug"}),
    ("keda ", set()),
    ("--config x keda queue --trigger ext", {"external", "external-push"}),
])
def test_completion_of_values(complete, line, offers):
    assert complete(line) == offers
