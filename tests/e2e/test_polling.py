"""A short run of examples/polling, and the model of the HPA that it rests on."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from polling.model import STABILIZATION_WINDOW, TARGET, Autoscaler

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_modelled_hpa_rises_at_once_and_falls_after_its_window():
    autoscaler = Autoscaler()
    assert autoscaler.decide(0, 2.1 * TARGET, 2) == 2
    assert autoscaler.decide(1, 4.1 * TARGET, 2) == 5
    assert autoscaler.decide(STABILIZATION_WINDOW, 0, 5) == 5
    assert autoscaler.decide(STABILIZATION_WINDOW + 1, 0, 5) == 1


def test_a_short_run_scales_every_trial_and_draws_it(tmp_path):
    chart = tmp_path / "chart.svg"
    command = [sys.executable, "-m", "polling", "--minutes=5", "--scale=15", f"--output={chart}"]
    output = subprocess.check_output(command, cwd=EXAMPLES, text=True)
    rows = [line.replace(" s", "").split() for line in output.splitlines()[2:5]]
    assert [row[0] for row in rows] == ["3", "15", "60"]
    assert int(rows[0][1]) > int(rows[2][1]), "polls"
    assert all(int(row[7]) > 1 for row in rows), "peak replicas"

    lines = ElementTree.parse(chart).findall("{http://www.w3.org/2000/svg}polyline")
    assert len(lines) == 9
    for line in lines:
        assert len({point.split(",")[1] for point in line.get("points").split()}) > 1
