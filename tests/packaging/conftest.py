import shutil

import pytest

from shell import ROOT, run


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the tracked files as they are now, committed or not."""
    if not (ROOT / ".git").exists():
        pytest.skip("these tests need a git checkout")
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git ls-files", ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git init && git add --force . && git -c user.name=test -c user.email=test@localhost "
        "-c commit.gpgSign=false commit --no-verify --message test", folder)
    return folder


@pytest.fixture(scope="session")
def clone(repository, tmp_path_factory):
    """Makes a new clone by URL, alone in its parent folder."""
    def make():
        folder = tmp_path_factory.mktemp("clone")
        run(f"git clone {repository.as_uri()} freshet", folder)
        return folder / "freshet"

    return make
