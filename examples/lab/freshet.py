"""freshet itself, held to a clean exit."""

import os
import re
import signal
from pathlib import Path

from .server import ROOT, Config, Server, write_config

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def freshet_program() -> str:
    """$FRESHET, or the result of a build in the source tree."""
    path = Path(os.environ.get("FRESHET", ROOT / "freshet")).absolute()
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist: build it, or set FRESHET")
    return str(path)


class Freshet(Server):
    def __init__(self, folder: Path, core: int | None) -> None:
        super().__init__(folder, core)
        self.config_file = folder / "freshet.yml"
        self.command = [freshet_program(), "--listen", self.address]

    def configure(self, config: Config | str) -> None:
        """Takes effect at the next start or reload."""
        write_config(self.config_file, config)

    def stop(self) -> None:
        """Fails unless it exits with 0 and no sanitizer has ever spoken."""
        status = self._end(signal.SIGTERM)
        if status is not None and status != 0:
            raise AssertionError(f"freshet exited with {status}:\n{self.log}")
        if (self.folder / "log").exists() and SANITIZER_REPORT.search(self.log):
            raise AssertionError(f"a sanitizer found a fault:\n{self.log}")

    def close(self) -> None:
        self.stop()
