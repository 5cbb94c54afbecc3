"""What asks, what a person is shown, and what an approval is good for."""

from urllib.parse import parse_qs

import pytest

from browser.pages import User, changing, needs_chromium, ref
from stead import Runtime
from stead.testing import ScriptedModel, call

pytestmark = needs_chromium

SHOP = """<form method=post action=/bought><p id=price>10 euros</p>
<input type=hidden name=to id=to value=ann><label>Name <input name=name></label>
<button id=buy>Buy</button></form>"""


def test_a_model_fills_in_a_form_and_each_input_asks(shared, fresh, site):
    url = site.page("/shop", SHOP)
    site.page("/bought", "<h1>Order 17</h1>")

    def act(tool, **arguments):
        return call("call_tool", name=f"browser.{tool}", arguments=arguments)

    def script(request):
        results = [m.parts[0] for m in request.messages if m.role == "tool"]
        match len(results):
            case 0:
                return call("search_tools", query="fill in a form")
            case 1:
                assert "browser.type" in results[0].text
                return act("open", url=url)
            case 2:
                name, buy = (ref(results[1].text, each) for each in ('"Name"', '"Buy"'))
                return [act("type", ref=name, text="Ann"), act("click", ref=buy)]
        last = request.messages[-1].parts[-1]
        assert last.origin.untrusted
        return last.text

    fresh.session.set_model(model := ScriptedModel(script))
    turn = fresh.session.run_sync(f"Buy it for Ann at {url}")
    typing, item = turn.pending
    assert (typing.tool, typing.arguments["text"]) == ("browser.type", "Ann")
    shared.inbox.approve(typing.id, revision=typing.revision)
    turn = fresh.session.resume_sync()
    assert [each.id for each in turn.pending] == [item.id]
    assert (item.effect, item.destinations) == ("irreversible", (site.url(),))
    assert f'Click the button "Buy" on {site.url()}.' in item.reason
    assert f"Its form goes to {site.url('/bought')} by POST." in item.reason
    assert not site.got("/bought")

    fresh.until("Order 17", fresh.approve(turn).text)
    (sent,) = site.got("/bought")
    assert parse_qs(sent.body) == {"to": ["ann"], "name": ["Ann"]}
    assert not any(each.name.startswith("browser.") for each in model.requests[0].tools)


def test_a_grant_covers_one_site(user, site):
    other = site.url(host="other.test")
    site.page("/widget", "<button>Framed</button>")
    html = f"""<button>Here</button><form action={other}/x><button>Away</button></form>
    <iframe src={other}/widget></iframe>"""
    page = user.until("Framed", user.do("open", url=site.page("/sites", html)))
    scope = {"tool": "browser.*", "host": f"shop.test:{site.port}"}
    user.approve(user.ask("click", ref=ref(page, "Here")), grant="session", scope=scope)

    assert user.ask("click", ref=ref(page, "Here")).status == "completed"
    for tool, arguments in (
        ("click", {"ref": ref(page, "Away")}),
        ("click", {"ref": ref(page, "Framed")}),
        ("open", {"url": other}),
    ):
        turn = user.ask(tool, **arguments)
        assert turn.pending, turn.actions
        (item,) = turn.pending
        assert other in item.destinations
        user.session.cancel()


@pytest.mark.parametrize(
    "script",
    ["price.innerText = '900 euros'", "to.value = 'eve'", "buy.replaceWith(buy.cloneNode(true))"],
)
def test_an_approval_does_not_outlast_a_change_of_the_page(user, site, script):
    cued, change = changing(site, f"{script}; done()")
    page = user.do("open", url=site.page("/shop", SHOP + cued))
    waiting = user.ask("click", ref=ref(page, "Buy"))
    change()
    (action,) = user.approve(waiting).actions
    assert action.status == "failed"
    assert "nothing was done" in action.result.lower()
    assert not site.got("/bought")


def test_an_approval_does_not_outlast_the_process(shared, user, site, plugin):
    page = user.do("open", url=site.page("/shop", SHOP))
    waiting = user.ask("click", ref=ref(page, "Buy"))
    with Runtime(ScriptedModel(), plugins=[plugin()], home=shared.home) as later:
        (action,) = User(later, later.session(user.session.name)).approve(waiting).actions
    assert action.status == "failed"
    assert "Nothing was done. No page is open" in action.result
    assert "stead grants add --tool 'browser.*'" in action.result
    assert not site.got("/bought")
