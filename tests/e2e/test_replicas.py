"""Pairs of Prometheus servers, and the external labels that tell them apart."""

import time

import pytest

from lab import eventually
from workload import equal_pods, signal

GUARDED = "sum(queue)"
TOTAL = signal(max_age="15s")
RATE = signal("rate", input="rate(requests_total[5s])", max_age="15s")


def has_scraped_steadily(prometheus):
    return prometheus.poll("sum(count_over_time(queue[8s]))").scaler_value >= 3 * 7


def start_pair(lab):
    """The second sees each counter far higher, so that any mixing shows in a rate."""
    pair = []
    for index in range(2):
        fleet = lab.fleet()
        for pod in equal_pods(fleet):
            pod.set("requests_total", index * 1e6)
            pod.count("requests_total", 100)
        pair.append(lab.prometheus(fleet, external_labels={"replica": str(index)}))
    eventually(lambda: all(map(has_scraped_steadily, pair)))
    return pair


def poll(freshet):
    return [freshet.poll(query) for query in ("total", GUARDED, "rate")]


def is_right(readings):
    return [each.value for each in readings] == [30, 30, pytest.approx(300, rel=0.2)]


def stay_right(freshet, seconds=2):
    """Until every answer rests on samples from that far in the future."""
    then = time.time() + seconds
    eventually(
        lambda: poll(freshet),
        lambda now: is_right(now) and all((each.origin or 0) > then for each in now),
        meanwhile=is_right,
    )


def test_killing_either_of_a_pair_changes_no_answer(lab):
    pair = start_pair(lab)
    freshet = lab.freshet(*pair, signals=[TOTAL, RATE])
    eventually(lambda: poll(freshet), is_right)

    pair[0].kill()
    stay_right(freshet)
    assert freshet.get("/raw/api/v1/labels").status == 200

    pair[0].start()
    eventually(lambda: poll(freshet), lambda _: has_scraped_steadily(pair[0]), meanwhile=is_right)
    pair[1].kill()
    stay_right(freshet)


def test_a_replica_that_is_empty_or_hangs_is_passed_over(lab):
    pair = first, _ = start_pair(lab)
    freshet = lab.freshet(*pair, signals=[TOTAL, RATE], config={"query_timeout": "4s"})
    eventually(lambda: poll(freshet), is_right)

    with first.frozen():
        stay_right(freshet)
        late = lab.freshet(*pair, signals=[TOTAL, RATE], config={"query_timeout": "4s"})
        eventually(lambda: poll(late), is_right)
        late.stop()

    first.kill()
    first.lose_data()
    first.start()
    fresh = lab.freshet(*pair, signals=[TOTAL])
    assert [fresh.poll(query).value for query in ("total", GUARDED)] == [30, 30]
    stay_right(freshet, seconds=6)  # the replicas are compared again meanwhile


def test_a_pair_behind_one_url_is_not_counted_twice(lab, fleet):
    for pod in equal_pods(fleet):
        pod.count("requests_total", 100)
    pair = [lab.prometheus(fleet, external_labels={"replica": name}) for name in "ab"]
    eventually(lambda: all(map(has_scraped_steadily, pair)))
    servers = " ".join(f"server {each.address};" for each in pair)
    balancer = lab.nginx(
        "location / { proxy_pass http://pair; }", http=f"upstream pair {{ {servers} }}"
    )
    freshet = lab.freshet(balancer, signals=[TOTAL, RATE])
    eventually(lambda: poll(freshet), is_right)
    stay_right(freshet, seconds=4)
    assert freshet.poll("total").backends["fresh"] == 3


def test_external_labels_may_change_and_may_equal_stored_ones(lab, fleet):
    fleet.add("a", {"queue": 1}, cluster="east")
    fleet.add("b", {"queue": 20})
    fleet.add("c", {"queue": 300}, zone="1")
    prometheus = lab.prometheus(fleet, external_labels={"replica": "a"})
    signals = [TOTAL, signal("each", by=["cluster", "zone", "replica"], max_age="15s")]
    expected = {("east", None, None): 1, (None, None, None): 20, (None, "1", None): 300}

    def observe(freshet):
        each = freshet.poll("each")
        groups = {
            tuple(map(element["metric"].get, ("cluster", "zone", "replica"))):
            float(element["value"][1])
            for element in each.elements
        }
        return groups, freshet.poll("total").value, freshet.poll(GUARDED).value, each.origin

    def is_exact(seen):
        return seen[:3] == (expected, 321, 321)

    running = lab.freshet(prometheus, signals=signals)
    eventually(lambda: observe(running), is_exact)
    for labels in [{"replica": "b"}, {"cluster": "west"}, {"zone": "1"}, {"cluster": "east"}]:
        prometheus.config["global"]["external_labels"] = labels
        prometheus.configure(prometheus.config)
        reloads = prometheus.log.count("Completed loading")
        prometheus.reload()
        eventually(lambda: prometheus.log.count("Completed loading") > reloads)
        reloaded = time.time()
        eventually(
            lambda: observe(running),
            lambda seen: is_exact(seen) and seen[3] > reloaded + 1,
            meanwhile=is_exact,
        )
        started = lab.freshet(prometheus, signals=signals)
        eventually(lambda: observe(started), is_exact)
        started.stop()
