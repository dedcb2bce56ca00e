"""The status page in a real browser, and the endpoint that feeds it."""

import pytest

from browser import follow, open_browser, prefer_scheme, texts
from lab import eventually
from workload import equal_pods, signal

MARKUP = "<img src=x onerror=alert(1)>&amp;'#"


@pytest.fixture
def browser():
    with open_browser() as browser:
        yield browser


def overview(freshet, **parameters):
    reply = freshet.get("/api/v1/overview", parameters)
    assert reply.status == 200, reply
    return reply.json["data"]


def await_text(browser, selector, part):
    return eventually(lambda: "\n".join(texts(browser, selector)), lambda text: part in text)


def test_the_page_works_behind_a_prefix_and_keeps_labels_as_text(lab, fleet, browser):
    fleet.add("pod-a", {"queue": 7654}, model=MARKUP)
    prometheus = lab.prometheus(fleet)
    freshet = lab.freshet(prometheus, signals=[signal(by=["model"], max_age="1m")])
    gateway = lab.nginx(f"location /tools/freshet/ {{ proxy_pass {freshet.url}/; }}")
    name = f'total{{model="{MARKUP}"}}'
    guarded = f'sum(queue{{model="{MARKUP}"}}) + 1'
    freshet.await_value(name, 7654)
    freshet.await_value(guarded, 7655)
    assert "default-src 'none'" in freshet.get("/").headers["Content-Security-Policy"]

    browser.get(f"{gateway.url}/tools/freshet/")
    assert "7654" in await_text(browser, "#groups tbody tr", name)
    assert "remote read" in await_text(browser, "#upstream", prometheus.url)
    assert "100%" in await_text(browser, "#queries tbody tr", guarded)
    (row,) = overview(freshet)["queries"]["rows"]
    assert set(row) == {"query", "standing", "outcome", "age", "coverage", "polls", "polled"}
    assert browser.execute_script("return document.querySelector('svg .line').getAttribute('d')")

    for query, step in ((name, "= 7654"), (guarded, "the upstream's answer is 7655")):
        eventually(lambda: follow(browser, query))
        assert 'instance="pod-a"' in await_text(browser, "#explanation", step)
        assert not browser.find_elements("css selector", "img")
        assert follow(browser, "Back to the overview")

    await_text(browser, "#groups", name)
    browser.find_element("id", "query").send_keys('total{model="typo"}\n')
    await_text(browser, "#explanation", "never matched")
    assert browser.get_log("browser") == []

    body = browser.find_element("tag name", "body")
    backgrounds = set()
    for scheme in ("light", "dark"):
        prefer_scheme(browser, scheme)
        backgrounds.add(body.value_of_css_property("background-color"))
    assert len(backgrounds) == 2

    assert follow(browser, "Back to the overview")
    prometheus.kill()
    await_text(browser, "#upstream .badge", "down")
    freshet.stop()
    await_text(browser, "#failure", "Not up to date")


def test_the_one_refused_group_among_ten_thousand_comes_first(lab, fleet, browser):
    pod = fleet.add("a", {f'queue{{shard="{index}"}}': index for index in range(10_000)})
    pod.set('queue{shard="7777"}', float("nan"))
    prometheus = lab.prometheus(fleet, interval=5)
    freshet = lab.freshet(prometheus, signals=[signal(by=["shard"], max_age="2m")])
    freshet.await_value('total{shard="9999"}', 9999)

    def await_shards(shards):
        wanted = [f'total{{shard="{shard}"}}' for shard in shards]
        eventually(lambda: texts(browser, "#groups tbody a"), lambda names: names == wanted)

    browser.get(freshet.url)
    await_shards([7777, *range(49)])
    assert "1–50 of 10,000" in texts(browser, "#groups")[0]
    assert follow(browser, "Next page")
    await_shards(range(49, 99))
    assert follow(browser, "1 refused")
    await_shards([7777])
    assert follow(browser, "10,000 in all")
    browser.find_element("id", "filter").send_keys('SHARD="123')
    await_shards([123, *range(1230, 1240)])


def test_the_overview_has_history_with_gaps_and_pages_of_queries(lab, fleet):
    pods = equal_pods(fleet)
    freshet = lab.freshet(lab.prometheus(fleet), signals=[signal()], config={"history": "80s"})

    def await_history(wanted):
        eventually(lambda: overview(freshet)["groups"]["rows"][0]["history"], wanted)

    await_history(lambda history: history[-3:] == [30] * 3)
    queries = [f"sum(queue) + {index}" for index in range(60)]
    for query in queries:
        freshet.poll(query)
    pages = [overview(freshet)["queries"]]
    pages.append(overview(freshet, queries_after=pages[0]["next"])["queries"])
    assert sorted(row["query"] for page in pages for row in page["rows"]) == sorted(queries)
    assert (pages[1]["offset"], pages[1]["next"]) == (50, None)

    for pod in pods:
        pod.is_failing = True
    await_history(lambda history: history[-2:] == [None] * 2 and 30 in history)
    assert freshet.get("/api/v1/overview", {"standing": "fine"}).status == 400
    assert freshet.get("/raw/").status == 404


def test_the_page_and_its_data_need_the_proxys_credentials(lab, fleet, browser):
    users = [{"username": "ops", "password": "secret"}]
    freshet = lab.freshet(lab.prometheus(fleet), config={"server": {"basic_auth_users": users}})
    for path in ("/", "/api/v1/overview", "/api/v1/explain?query=up"):
        assert freshet.get(path).status == 401
    browser.get(f"http://ops:secret@{freshet.address}/")
    await_text(browser, "#groups", "No signal is configured")
