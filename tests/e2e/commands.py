"""Runs freshet's commands."""
import shlex
import subprocess

from lab import freshet_program
from lab.server import ROOT


def run(arguments, folder):
    return subprocess.run([freshet_program(), *shlex.split(arguments)], cwd=folder,
                          capture_output=True, text=True, timeout=60)


def output(arguments, folder=ROOT):
    result = run(arguments, folder)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
