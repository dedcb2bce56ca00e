"""Loopback ports that stay ours, also while their server is down."""

import random
import socket

HOST = "127.0.0.1"
# Below Linux's ephemeral range, so that no outgoing connection takes one.
PORTS = range(20000, 32000)

_claims: list[socket.socket] = []


def free_port() -> int:
    """A port that is unused, and that no other lab is given until this process ends."""
    for port in random.SystemRandom().sample(PORTS, 1000):
        # An abstract socket name is a lock that needs no file and dies with its process.
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0freshet-lab-port-{port}")
            with socket.socket() as probe:
                probe.bind((HOST, port))
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port
    raise OSError(f"no free port from {PORTS.start} to {PORTS.stop}")
