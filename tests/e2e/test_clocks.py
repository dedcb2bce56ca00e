"""No clock, however wrong, makes an old value look fresh."""

import time

import pytest

from bad_link import BadLink
from false_clock import FalseClock
from lab import eventually, throughout, writes
from workload import is_refused, signal

HOUR = 3600


def await_skew(freshet, seconds):
    eventually(
        lambda: freshet.metrics().value("freshet_upstream_clock_skew_seconds"),
        lambda skew: skew == pytest.approx(seconds, rel=0.2),
    )


def is_honest(freshet, query="total"):
    """The answer is an error, or the right value with an age no less than the true one."""
    asked_at = time.time()
    reading = freshet.poll(query)
    assert reading.status >= 500 or reading.value == 30, reading
    assert reading.age is None or reading.age >= asked_at - reading.origin - 0.01, reading
    return True


def await_fresh(freshet):
    since = time.time()
    for query in ["total", "sum(queue)"]:
        eventually(
            lambda: freshet.poll(query),
            lambda now: now.value == 30 and (now.origin or 0) > since and now.age < 4,
            meanwhile=lambda reading: reading.value == 30 or reading.status >= 500,
        )


def test_steps_of_the_wall_clock_and_a_suspended_process(lab, prometheus):
    freshet = lab.freshet(prometheus, signals=[signal()])
    clock = FalseClock(freshet)
    await_fresh(freshet)

    clock.set(-HOUR)
    await_skew(freshet, HOUR)
    await_fresh(freshet)
    with prometheus.frozen():
        clock.set(-2 * HOUR)
        eventually(lambda: is_honest(freshet) and freshet.poll("total"), is_refused)

    # The scaler's clock is right, so its polls now seem to be about the distant past.
    clock.set(HOUR)
    throughout(lambda: is_honest(freshet) and is_honest(freshet, "sum(queue)"), seconds=2)
    await_skew(freshet, -HOUR)
    assert is_refused(freshet.poll("total"))
    assert "clock differs" in freshet.log

    clock.set(0)
    await_fresh(freshet)
    await_skew(freshet, 0)

    with prometheus.frozen():
        with freshet.frozen():
            time.sleep(5)
        assert is_refused(freshet.poll("total"))
    await_fresh(freshet)


def test_an_upstream_whose_date_is_wrong(lab, prometheus):
    with BadLink(prometheus) as link:
        freshet = lab.freshet(link.url, signals=[signal()])
        await_fresh(freshet)
        # The leap may fall within a read of either kind, so there are several.
        for skew in [HOUR, -HOUR, HOUR, HOUR]:
            link.skew = skew
            await_skew(freshet, skew)
            throughout(lambda: is_honest(freshet) and is_honest(freshet, "sum(queue)"), seconds=2)
            assert skew < 0 or is_refused(freshet.poll("total"))
            link.skew = 0
            await_fresh(freshet)
            await_skew(freshet, 0)


def test_a_sender_whose_clock_is_ahead(lab):
    freshet = lab.freshet(signals=[signal()], config={"remote_write": True})

    def push(lead, value):
        second = int(time.time()) + lead
        series = [
            writes.labels(name, job="pods", instance="a")
            + writes.samples({second - back: level for back in range(5, -1, -1)})
            for name, level in [("up", 1), ("queue", value)]
        ]
        assert writes.send(freshet, series).status == 204
        return freshet.poll("total")

    eventually(lambda: push(120, 30), lambda reading: reading.value == 30)
    await_skew(freshet, 120)

    # Its last sample lies in this machine's future for two minutes, and ages all the same.
    eventually(lambda: freshet.poll("total"), is_refused, timeout=30)

    assert is_refused(push(HOUR, 1))
    assert freshet.metrics().value("freshet_limit_exceeded_total", limit="sample_ahead") == 12
    eventually(lambda: push(120, 40), lambda reading: reading.value == 40)
