"""The browser from the command line."""

# ruff: noqa: F811

import shlex
import subprocess
import sys
import threading
from collections import deque
from functools import partial

import pytest

from browser.pages import Watched, needs_chromium, ref
from cli.conftest import fake, inline, start, work  # noqa: F401
from stead import Config
from stead.browser import Accounts
from support.fake_providers import Raw, Say

FORM = "<form method=post action=/sent><input aria-label=Name name=n><button>Send</button></form>"


class Lazy(deque):
    """A model's script whose replies are made when they are due, as they need the page's refs."""

    def popleft(self):
        return super().popleft()()


def test_accounts_are_imported_listed_and_removed(inline, work):
    (work / "cookies.txt").write_text("shop.test\tFALSE\t/\tFALSE\t0\tsid\tvalue")
    made = inline("browser", "import", "work", "cookies.txt", "--json").json
    assert inline("browser", "list", "--json").json == [made]
    assert made.keys() == {"name", "owner", "sites", "saved"}
    assert inline("browser", "remove", "work", "--json").json["name"] == "work"
    assert Accounts().list() == []


def test_playwright_is_not_imported_until_a_page_is_opened():
    program = """
import sys
from stead import Runtime
from stead.browser import Browser
from stead.testing import ScriptedModel
with Runtime(ScriptedModel(), plugins=[Browser()]) as runtime:
    print(runtime.session().call_sync("browser.accounts").status, "playwright" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [
        b"completed",
        b"False",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")
class TestWithoutATerminal:
    pytestmark = needs_chromium

    def test_the_grant_that_it_gives_lets_a_run_send_a_form_and_a_kill_ends_chromium(
        self, site, fake, start, inline, tmp_path
    ):
        chromium, over = Watched(tmp_path), threading.Event()
        Config().set("browser_path", str(chromium.path))
        Config().set("memory", False)
        Config().set("web_allow", [f"127.0.0.1:{site.port}"])
        site.asked.clear()
        site.page("/order", FORM)
        site.page("/sent", FORM)

        def act(tool, **arguments):
            given = {"name": f"browser.{tool}", "arguments": arguments}
            return Say(calls=[(f"c{len(fake.requests)}", "call_tool", given)])

        def fill():
            page = fake.last["messages"][-1]["content"]
            fields = [{"ref": ref(page, '"Name"'), "value": "Ann"}]
            return act("fill", fields=fields, click=ref(page, '"Send"'))

        def hang():
            over.set()
            return Raw(b"", then="hang")

        # After a tool's result, even opening a page asks. That spares the first run a Chromium.
        opening = partial(act, "open", url=site.url("/order", "127.0.0.1"))
        fake.script = Lazy([partial(act, "accounts"), opening, opening, fill, hang])
        refused = inline("run", "Order it for Ann")
        assert (refused.code, site.asked) == (3, [])
        assert "approved later does nothing" in refused.err
        assert inline(*shlex.split(refused.err.splitlines()[-1])[1:]).code == 0

        process = start("run", "Order it for Ann")
        assert over.wait(120)
        assert [each.body for each in site.got("/sent")] == ["n=Ann"]
        process.kill()
        assert chromium.ends()
