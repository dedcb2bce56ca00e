"""Real servers and simulated pods on 127.0.0.1, for the demo, the tests and the benchmark.

    with Lab() as lab:
        fleet = lab.fleet()
        pod = fleet.add("a", {'queue{model="m"}': 7})
        prometheus = lab.prometheus(fleet)
        signal = {"name": "total", "input": "queue", "aggregation": "sum"}
        freshet = lab.freshet(prometheus, signals=[signal])
        freshet.await_value("total", 7)
"""

from .backfill import backfill
from .client import Client, Reading, Reply, keda_target
from .exposition import Metrics
from .fleet import Fleet, Pod
from .freshet import Freshet, freshet_program
from .lab import Lab
from .peers import Nginx, Prometheus, Victoria
from .ports import free_port
from .server import Server, find_program
from .waiting import eventually, throughout

__all__ = [
    "Client", "Fleet", "Freshet", "Lab", "Metrics", "Nginx", "Pod", "Prometheus", "Reading",
    "Reply", "Server", "Victoria", "backfill", "eventually", "find_program", "free_port",
    "freshet_program", "keda_target", "throughout",
]
