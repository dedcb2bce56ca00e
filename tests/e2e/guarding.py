"""What the guard's tests share."""

import math
import time

from lab import eventually

SUM = "sum(queue)"


def guard(lab, *upstreams, limits={}, **settings):
    """A freshet with no signals, whose deadline a busy machine cannot miss."""
    config = {"query_timeout": "25s", "guard": settings, "limits": limits}
    return lab.freshet(*upstreams, config={key: part for key, part in config.items() if part})


def await_scrapes(prometheus, condition="up", count=None):
    """A whole second from now on, at which `condition` has series, and no sample is to come."""
    eventually(
        lambda: prometheus.poll(f"count({condition})").value,
        lambda found: found == count if count else found,
    )
    moment = math.ceil(time.time())
    eventually(lambda: prometheus.poll("min(timestamp(up))").value > moment)
    return moment


def coverage(reading):
    return float(reading.headers["Freshet-Coverage"])


def is_held(reading):
    """Only a held body is stamped."""
    return len(reading.elements) == 1 and "origin" in reading.elements[0]


def is_passed(reading):
    return reading.status == 200 and reading.origin is not None and not is_held(reading)
