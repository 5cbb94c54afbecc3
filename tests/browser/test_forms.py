"""Filling in a form with one call."""

from urllib.parse import parse_qs

from browser.pages import needs_chromium, ref
from stead.testing import ScriptedModel, call

pytestmark = needs_chromium

FORM = """<title>Order</title><h1>Order</h1><form method=post action=/ordered>
<label>Name <input name=name maxlength=9></label> <label>Day <input type=date name=day></label>
<label>Count <input type=number name=count></label>
<label>Phone <input name=phone oninput="value = value.replace(/^(\\d{3})/, '($1) ')"></label>
<label>Size <select name=size><option value=s>Small<option value=l>Large</select></label>
<label>Extras <select name=extra multiple><option>Card<option>Bow<option>Box</select></label>
<label><input type=checkbox name=gift style="opacity: 0; width: 0"
    onchange="go.disabled = false"> Gift</label>
<label><input type=checkbox name=news checked> News</label>
<label><input type=radio name=by value=post checked> Post</label>
<label><input type=radio name=by value=air style="position: absolute; z-index: -1"> Air</label>
<button id=go disabled>Place order</button></form>
<form action=/found><input aria-label=Search></form>"""


def entries(page, **values):
    return [{"ref": ref(page, f'"{name}"'), "value": value} for name, value in values.items()]


def test_one_approval_shows_every_value_and_sends_the_form(user, site):
    site.page("/ordered", "<h1>Thank you</h1>")
    page = user.do("open", url=site.page("/form", FORM))
    assert "Title: Order" in page
    values = {"Name": "Zoë 李", "Day": "2030-02-01", "Count": 3, "Phone": "5550100"}
    values |= {"Size": "Large", "Extras": ["Card", "Box"], "Gift": True, "News": False}
    fields = entries(page, **values, Air=True)
    waiting = user.ask("fill", fields=fields, click=ref(page, "Place order"))

    (item,) = waiting.pending
    assert (item.effect, item.destinations) == ("irreversible", (site.url(),))
    assert item.reason.endswith(
        f'Fill in a form on {site.url()}: "Name" = "Zoë 李"; "Day" = "2030-02-01"; "Count" = 3; '
        '"Phone" = "5550100"; "Size" = "Large"; "Extras" = ["Card", "Box"]; "Gift" = checked; '
        f'"News" = unchecked; "Air" = checked. Its form goes to {site.url("/ordered")} by POST. '
        'Then click the button "Place order".'
    )
    user.until("Thank you", user.approve(waiting).text)
    (sent,) = site.got("/ordered")
    assert parse_qs(sent.body) == {
        "name": ["Zoë 李"],
        "day": ["2030-02-01"],
        "count": ["3"],
        "phone": ["(555) 0100"],
        "size": ["l"],
        "extra": ["Card", "Box"],
        "gift": ["on"],
        "by": ["air"],
    }


def test_nobody_is_asked_about_a_form_that_cannot_be_filled_in(user, site):
    page = user.do("open", url=site.page("/form", FORM))
    for values, fault in (
        ({"Day": "31/01/2030"}, "such as 2030-01-31"),
        ({"Size": "Huge"}, 'no option "Huge"'),
        ({"Name": "Ann of Green Gables"}, "at most 9 characters"),
        ({"Order": "x"}, "takes no text"),
        ({"Gift": "yes"}, "takes true or false"),
        ({"Post": False}, "only by checking another"),
        ({"Search": "x"}, "in another form"),
    ):
        fields = entries(page, Count=1, **values)
        (action,) = user.ask("fill", fields=fields).actions
        assert (action.status, fault in action.result) == ("failed", True), action.result
    assert "is disabled" in user.fail("click", ref=ref(page, "Place order"))
    assert user.do("snapshot") == page


def test_a_form_that_does_not_take_its_values_is_not_sent(user, site):
    html = """<form action=/paid><input aria-label=Sum oninput="value = parseInt(value * 100)">
    <input aria-label=Bank oninput="iban.replaceWith(iban.cloneNode())">
    <input aria-label=Number id=iban><button>Pay</button></form>"""
    page = user.do("open", url=site.page("/fickle", html))
    for values, words in (
        ({"Sum": "1.50"}, "1 of 1 fields, and did not click. The page did not keep the value of"),
        ({"Bank": "A", "Number": "1"}, "1 of 2 fields, and did not click. Then the page changed"),
    ):
        assert words in user.fail("fill", fields=entries(page, **values), click=ref(page, "Pay"))
    assert not site.got("/paid")


def test_a_click_that_was_approved_beside_a_form_that_stopped_is_refused(user, site):
    html = "<input type=checkbox aria-label=Insure onclick='return false'><button>Book</button>"
    page = user.do("open", url=site.page("/trip", html))
    steps = {"fill": {"fields": entries(page, Insure=True)}, "click": {"ref": ref(page, "Book")}}
    batch = [call("call_tool", name=f"browser.{k}", arguments=v) for k, v in steps.items()]
    user.session.set_model(ScriptedModel([batch, "Done"]))
    for item in user.session.run_sync("Book it, insured").pending:
        user.runtime.inbox.approve(item.id, revision=item.revision)
    filled, clicked = user.session.resume_sync().actions
    assert (filled.status, clicked.status) == ("failed", "failed")
    assert "The page changed after this was asked for" in clicked.result


def test_a_hidden_checkbox_is_told_from_its_namesakes_in_a_frame(user, site):
    box = "<input type=checkbox aria-label=Yes style='pointer-events: none'>"
    html = f"{box}<iframe src={site.page('/boxes', f'{box}Second {box}')}></iframe>"
    page = user.until("Second", user.do("open", url=site.page("/outer", html)))
    user.do("click", ref=(last := ref(page.partition("Second")[2], "Yes")))
    (checked,) = (line for line in user.do("snapshot").splitlines() if "[checked]" in line)
    assert ref(checked, "Yes") == last


def test_long_names_and_values_do_not_crowd_out_where_the_form_goes(user, site):
    inputs = "".join(f"<input aria-label='{n} {'long ' * 40}'>" for n in range(10, 30))
    page = user.do("open", url=site.page("/wide", f"<form action=/far>{inputs}</form>"))
    fields = [{"ref": ref(page, f'"{n} '), "value": f"{n}" * 200} for n in range(10, 30)]
    (item,) = user.ask("fill", fields=fields).pending
    user.session.cancel()
    assert item.arguments["fields"] == fields
    assert all(f'"{n} long' in item.reason and f'"{n}{n}' in item.reason for n in range(10, 30))
    assert item.reason.endswith(f"Its form goes to {site.url('/far')} by GET.")
