"""Reading pages and acting on them."""

import re
from urllib.parse import parse_qs

from browser.pages import changing, needs_chromium, ref
from stead.testing import ScriptedModel, call

pytestmark = needs_chromium


def test_typing_and_keys_send_a_form_and_back_returns_to_it(user, site):
    site.page("/found", "<h1>Results</h1>")
    html = "<form action=/found><input name=q aria-label=Search></form>"
    field = ref(user.do("open", url=site.page("/search", html)), "Search")
    assert "Zoë 李" in user.do("type", ref=field, text="Zoë 李")
    assert not site.got("/found")
    user.until("Results", user.do("press", ref=field, key="Enter"))
    assert parse_qs(site.got("/found")[0].path) == {"/found?q": ["Zoë 李"]}
    assert 'textbox "Search"' in user.do("back")


def test_a_ref_never_reaches_another_element(user, site):
    inner = site.page("/inner", "<button onclick=\"fetch('/deleted')\">Erase</button>")
    rows = f"""<ul><li><b id=who>Ann</b> <button onclick="fetch('/deleted')">Delete</button></ul>
    <iframe id=pane src={inner}></iframe>"""
    script, change = changing(site, "who.innerText = 'Bob'; pane.onload = done; pane.src += '?2'")
    page = user.until("Erase", user.do("open", url=site.page("/rows", rows + script)))
    change()
    for _ in range(2):
        for label in ('"Delete"', '"Erase"'):
            assert "is stale" in user.fail("click", ref=ref(page, label))
        user.do("snapshot")
    assert not site.got("/deleted")


def test_an_action_returns_only_what_changed_on_a_long_page(user, site):
    rows = "".join(f"<p>Paragraph {n}</p>" for n in range(50))
    more = "<i id=out></i><button onclick=\"out.append('Loaded')\">More</button>"
    page = user.do("open", url=site.page("/long", more + rows))
    told = user.do("click", ref=ref(page, "More"))
    assert "Loaded" in told
    assert "Paragraph" not in told
    assert "The text is there" in user.do("wait", text="loaded")
    assert "The text is still there" in user.do("wait", text="Loaded", gone=True, seconds=0.1)


def test_scrolling_and_hovering_bring_more_in_sight(user, site):
    html = """<style>a {display: none} nav:hover a {display: block}</style><h1>Top</h1>
    <nav aria-label=Menu>Menu <a href=/x>Inner</a></nav><div style="height: 3000px"></div>
    <script>onscroll = () => document.body.append('The end')</script>"""
    page = user.do("open", url=site.page("/tall", html))
    assert "Inner" not in page
    assert 'link "Inner"' in user.do("hover", ref=ref(page, "navigation"))
    user.until("The end", user.do("scroll", to="bottom"))


def test_a_pop_up_becomes_the_current_tab_up_to_a_limit(fresh, site, monkeypatch):
    site.page("/popup", "<title>Pop</title><button onclick='window.close()'>Done</button>")
    page = fresh.do("open", url=site.page("/opener", "<a href=/popup target=_blank>Show</a>"))
    popup = fresh.until("Done", fresh.do("click", ref=ref(page, "Show")))
    assert re.fullmatch(r"Tab 1 .*/opener\nTab 2 .*/popup \(current\)", fresh.do("tabs"))
    assert "Show" in fresh.do("switch_tab", tab=1)
    assert "no page to go back to" in fresh.fail("back")
    fresh.until("/opener", fresh.do("click", ref=ref(popup, 'button "Done"')))

    for module in ("windows", "looking"):
        monkeypatch.setattr(f"stead.browser.{module}.MAX_TABS", 2)
    url = site.page("/gone", "No<script>open('about:blank')</script>", 404)
    assert "HTTP 404" in fresh.until("pop-up was closed", fresh.do("open", url=url, new_tab=True))
    assert fresh.do("tabs").count("Tab ") == 2
    assert "is the limit" in fresh.fail("open", url=url, new_tab=True)
    assert "/opener" in fresh.do("close_tab", tab=3)
    assert "There is no tab 3" in fresh.fail("switch_tab", tab=3)
    fresh.do("close")
    assert "No page is open" in fresh.fail("snapshot")


def test_a_dialog_waits_for_an_approved_answer(user, site):
    script = "alert('Careful'); if (confirm('Erase all?')) out.append('Hi ' + prompt('Who?'))"
    html = f'<p id=out><button onclick="{script}">Go</button>'
    page = user.do("open", url=site.page("/ask", html))
    told = user.do("click", ref=ref(page, "Go"))
    assert "alert: Careful" in told
    assert "A dialog is open" in user.fail("click", ref=ref(page, "Go"))
    waiting = user.ask("dialog", ref=ref(told, "confirm"), accept=True)
    assert f'Accept the dialog "Erase all?" on {site.url()}.' in waiting.pending[0].reason
    asking = ref(user.until("prompt dialog", user.approve(waiting).text), "prompt")
    assert "is stale" in user.fail("dialog", ref=ref(told, "confirm"), accept=True)
    assert "Hi Ann" in user.do("dialog", ref=asking, accept=True, text="Ann")


def test_a_snapshot_has_a_limit(user, site):
    page = user.do("open", url=site.page("/huge", f"<p>{'word ' * 50_000}</p>"))
    assert page.endswith("[Cut at the limit of 200,000 characters.]")
    assert len(page) < 201_000


def test_reads_of_one_batch_each_return_their_own_page(user, site):
    urls = [site.page(f"/batch{n}", f"Page {n}") for n in range(2)]
    batch = [call("call_tool", name="browser.open", arguments={"url": url}) for url in urls]
    user.session.set_model(ScriptedModel([batch, "Done"]))
    turn = user.session.run_sync(" ".join(urls))
    assert [each.result[-6:] for each in turn.actions] == ["Page 0", "Page 1"]


def test_refs_are_a_sessions_own_and_the_least_recent_session_gives_way(
    user, fresh, site, monkeypatch
):
    url, ann, bob = site.page("/one", "<button>Go</button>"), user, fresh
    first = ref(ann.do("open", url=url), "Go")
    assert ref(ann.do("snapshot"), "Go") == first
    second = ref(ann.do("open", url=url), "Go")
    assert "is stale" in ann.fail("click", ref=first)
    monkeypatch.setattr("stead.browser.engine.MAX_WINDOWS", 1)
    bob.do("open", url=url)
    assert "is stale" in bob.fail("click", ref=second)
    assert "No page is open" in ann.fail("snapshot")
