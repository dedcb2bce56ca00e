"""Commands as a user types them."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JOBS = len(os.sched_getaffinity(0))


def run(command, folder=None, *, stdin="", **environment):
    """The standard output of a bash command, which must succeed."""
    result = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=folder, input=stdin,
                            env={**os.environ, **environment}, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stdout[-4000:]}\n{result.stderr[-4000:]}"
    return result.stdout
