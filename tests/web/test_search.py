"""Each service is a loopback fake, written from its documentation or its own client."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from ddgs import ddgs
from ddgs.engines.duckduckgo import Duckduckgo
from ddgs.exceptions import DDGSException, TimeoutException
from ddgs.results import TextResult

from stead import Config, Plugin
from stead.testing import call
from stead.web import Web
from stead_sdk import SearchHit
from support.kit import approve_all

KEY = "key-0123456789abcdef"
FOUND = "1. Tides & boats\nhttps://a.example/\nHigh at six"
HIT = {"title": "Tides & boats", "url": "https://a.example/", "content": "High at\nsix"}
PATHS = {"searxng": "/search", "tavily": "/search", "brave": "/res/v1/web/search"}


@pytest.fixture(autouse=True)
def ddgs_engine(monkeypatch):
    """ddgs has sockets of its own, so its engines are replaced by one that has none."""

    class Offline(Duckduckgo):
        answer = ()

        def __init__(self, **options):
            pass

        def search(self, query, **options):
            if isinstance(self.answer, Exception):
                raise self.answer
            return [TextResult(**each) for each in self.answer]

    monkeypatch.setattr(ddgs.DDGS, "_get_engines", lambda *arguments: [Offline()])
    return Offline


def search(runtime, query="tides", **more):
    return runtime.session().call_sync("web_search", {"query": query, **more}).actions[0]


@pytest.fixture
def service(boot, site, monkeypatch):
    def start(name, answer, status=200, path="", **headers):
        monkeypatch.setenv("BRAVE_API_KEY", KEY)
        monkeypatch.setenv("TAVILY_API_KEY", KEY)
        body = answer if isinstance(answer, str) else json.dumps(answer)
        site.page(PATHS[name], body, "application/json", status, **headers)
        return boot(plugins=[Web(search=name, search_url=site.url + path)])

    return start


def test_ddgs_is_the_default(boot, ddgs_engine):
    runtime = boot(plugins=[Web()])
    assert search(runtime).result.startswith("No results.")
    ddgs_engine.answer = [{"title": HIT["title"], "href": HIT["url"], "body": "High at six"}]
    action = search(runtime)
    assert (action.result, action.destinations) == (FOUND, ("ddgs",))
    for error in (TimeoutException("timed out"), DDGSException("ConnectError")):
        ddgs_engine.answer = error
        assert search(runtime).result.endswith(f"no answer from any search engine: {error}")


@pytest.mark.parametrize("path", ["", "/", "/search"])
def test_searxng_may_be_on_the_users_own_machine(service, site, path):
    others = [HIT, {"url": "javascript:a()"}, {"title": "No URL"}, 5, {"url": "http://b.example"}]
    runtime = service("searxng", {"results": [HIT, *others]}, path=path)
    assert search(runtime, "潮 & a=b#c").result == f"{FOUND}\n\n2. \nhttp://b.example"
    assert parse_qs(urlsplit(site.asked[0].path).query) == {"q": ["潮 & a=b#c"], "format": ["json"]}
    action = search(runtime, count=1)
    assert (action.result, action.destinations) == (FOUND, (site.url,))
    assert runtime.session().call_sync("web_fetch", {"url": site.url}).actions[0].status == "failed"


def test_brave(service, site):
    hit = HIT | {"title": "Tides &amp; boats", "description": "<strong>High</strong> at six"}
    assert search(service("brave", {"web": {"results": [hit]}}, path="/res/v1")).result == FOUND
    assert site.asked[0].path == "/res/v1/web/search?q=tides&count=8"
    assert site.asked[0].headers["x-subscription-token"] == KEY
    assert search(service("brave", {"type": "search"})).result == "No results."


def test_tavily(service, site):
    assert search(service("tavily", {"results": [HIT]}), count=3).result == FOUND
    (asked,) = site.asked
    assert (asked.method, asked.headers["authorization"]) == ("POST", f"Bearer {KEY}")
    assert json.loads(asked.body) == {"query": "tides", "max_results": 3}


@pytest.mark.parametrize(
    ("name", "status", "answer", "cause"),
    [
        ("tavily", 401, {}, "stead secrets set TAVILY_API_KEY"),
        ("tavily", 432, {}, "used up"),
        ("tavily", 400, {"detail": {"error": f"Too long for {KEY}"}}, "Too long for"),
        ("brave", 422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, "set BRAVE_API_KEY"),
        ("brave", 429, {}, "Try again in 7 seconds"),
        ("brave", 200, {"other": 1}, "did not answer with JSON results"),
        ("searxng", 403, "Forbidden", "Add `json` to `search.formats`"),
        ("searxng", 200, "<html>", "did not answer with JSON results"),
        ("searxng", 200, {"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}, "CAPTCHA"),
    ],
)
def test_a_failed_search_names_its_cause_and_never_the_key(service, name, status, answer, cause):
    action = search(service(name, answer, status, Retry_After=7))
    assert action.status == "failed"
    assert cause in action.result
    assert KEY not in action.result


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("brave", "stead secrets set BRAVE_API_KEY"),
        ("searxng", "stead config set web_search_url"),
        ("bing", "one of: ddgs, searxng, brave, tavily"),
    ],
)
def test_a_search_that_is_not_set_up_says_what_is_missing(boot, monkeypatch, name, cause):
    monkeypatch.delenv("BRAVE_API_KEY", raising=False)
    assert cause in search(boot(plugins=[Web(search=name)])).result


def test_the_profiles_address_is_only_for_the_profiles_service(boot, home, site, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    site.page("/search", json.dumps({"results": [HIT]}))
    Config(home).set("web_search", "searxng")
    Config(home).set("web_search_url", site.url)
    assert search(boot(plugins=[Web()])).result == FOUND
    plan = boot(plugins=[Web(search="brave")]).explain_sync("web_search", {"query": "a"})
    assert plan.destinations == ("https://api.search.brave.com",)


class Library(Plugin):
    name = "library"

    def __init__(self, url="https://a.example/"):
        self.url = url

    def setup(self, host):
        async def later(query, count):
            return shelves(query, count)

        def shelves(query, count):
            return [SearchHit(title=f"{query} {count}", url=self.url)]

        host.add_search("shelves", shelves)
        host.add_search("later", later)
        host.add_search("broken", lambda query, count: ["text"])


def test_a_plugin_can_be_the_search(boot):
    for name in ("shelves", "library.later"):
        runtime = boot(plugins=[Web(search=name), Library()])
        assert search(runtime).result == "1. tides 8\nhttps://a.example/"
    for query in (" ", "a" * 1001):
        assert "from 1 to 1,000 characters" in search(runtime, query).result
    assert "list of SearchHit" in search(boot(plugins=[Web(search="broken"), Library()])).result


def test_a_results_link_is_read_unasked_but_more_searches_ask_until_granted(boot, site):
    url = site.page("/", "The page", "text/plain")
    script = [call("web_search", query="a"), call("web_fetch", url=url, whole=True)]
    script += [call("web_search", query="b"), call("web_search", query="c"), "Done"]
    runtime = boot(script, plugins=[Web(search="shelves", allow=[site.place]), Library(url)])
    session = runtime.session()
    assert [each.status for each in session.run_sync("Look").actions] == ["ok", "ok", "waiting"]
    approve_all(runtime, grant="session")
    assert session.resume_sync().text == "Done"
