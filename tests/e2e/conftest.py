import pytest

from lab import Lab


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
