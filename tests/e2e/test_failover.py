"""When freshet changes replica. Links to one server play the replicas, so their data are equal."""

import threading
import time

import pytest

from bad_link import BadLink, deliver, stall
from false_clock import FalseClock
from lab import eventually, throughout
from lab.backfill import backfill
from workload import equal_pods, signal

READ = "/api/v1/read"
RETURN = "returning to an earlier replica"
SETTLING_TIME = 120


@pytest.fixture
def links(lab, fleet):
    equal_pods(fleet)
    prometheus = lab.prometheus(fleet, flags=["--web.enable-remote-write-receiver"])
    # So many that a scrape between two probes does not make one replica look incomplete.
    now = int(time.time())
    scrapes = [(now - back, 1) for back in range(400, 0, -1)]
    backfill(prometheus, [({"__name__": "up", "job": "earlier"}, [*scrapes, (now, None)])])
    with BadLink(prometheus) as first, BadLink(prometheus) as second:
        yield first, second
        first.mend()
        second.mend()


def current(freshet):
    replicas = freshet.get("/api/v1/overview").json["data"]["upstream"]["replicas"]
    return next(each["url"] for each in replicas if each["current"])


def await_comparison(freshet):
    """With no signal, the only requests are probes, of which a comparison has at most three."""

    def ended():
        metrics = freshet.metrics()
        return sum(
            metrics.value("freshet_upstream_requests_total", outcome=outcome)
            for outcome in ("answered", "failed")
        )

    before = ended()
    eventually(ended, lambda count: count >= before + 6)


@pytest.mark.parametrize("status", [500, 503])
def test_the_first_replica_is_taken_back_only_when_it_has_settled(lab, links, status):
    first, second = links
    failure = status, "text/plain", b"not now"
    first.alter = lambda *_: failure
    stepped, aged = both = [lab.freshet(first.url, second.url) for _ in range(2)]
    wall_clock, all_clocks = FalseClock(stepped), FalseClock(aged, moves_all=True)
    eventually(lambda: all(current(each) == second.url for each in both))

    # Time is not enough while its remote reads fail.
    first.alter = lambda request, _: request.path == READ and failure
    all_clocks.set(SETTLING_TIME)
    await_comparison(aged)
    assert RETURN not in aged.log

    # Neither good answers nor a step of the wall clock stand in for the time.
    first.mend()
    wall_clock.set(2 * SETTLING_TIME)
    await_comparison(stepped)
    assert RETURN not in stepped.log

    # On a busy machine it may miss a probe, and must then settle again.
    for periods in range(2, 7):
        all_clocks.set(periods * SETTLING_TIME)
        await_comparison(aged)
        if current(aged) == first.url:
            break
    assert current(aged) == first.url


def test_a_replica_whose_remote_reads_fail_is_left_though_its_queries_work(lab, links):
    first, second = links
    freshet = lab.freshet(first.url, second.url, signals=[signal(max_age="5m")])
    freshet.await_value("total", 30)
    broken, sound = links if current(freshet) == first.url else reversed(links)
    broken.alter = lambda request, _: request.path == READ and (500, "text/plain", b"corrupt")
    eventually(lambda: current(freshet) == sound.url)
    assert freshet.poll("total").value == 30


def test_a_history_read_that_hangs_is_abandoned_but_the_next_is_awaited(lab, links):
    links[0].behind.await_value("sum(queue)", 30)
    held = []  # the link of each read, and what lets it go on
    is_holding = True

    def hold(link):
        def alter(request, _):
            is_probe = int(request.headers.get("Content-Length", 0)) < 10
            if request.path == READ and not is_probe and is_holding:
                held.append((link, release := threading.Event()))
                release.wait()

        link.alter = alter

    def hang_only(hung):
        for link in links:
            link.carry = stall if link is hung else deliver

    for link in links:
        hold(link)
    urls = [link.url for link in links]
    freshet = lab.freshet(*urls, signals=[signal(max_age="5m")], ready_path=None)

    # Left to itself, the read would try the other replica only after minutes.
    eventually(lambda: held)
    hang_only(held[0][0])
    eventually(lambda: len(held) == 2)

    # A heavy read may itself silence each replica in turn, and must end some time.
    slow, release = held[1]
    hang_only(slow)
    eventually(lambda: current(freshet) != slow.url)
    throughout(lambda: len(held) == 2, seconds=1)

    is_holding = False
    hang_only(None)
    release.set()
    eventually(
        lambda: freshet.poll("total"),
        lambda reading: reading.value == 30,
        meanwhile=lambda reading: reading.status >= 500,
    )
    held[0][1].set()
