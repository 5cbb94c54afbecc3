"""Who shares cookies, and that no cookie or password is ever shown."""

import json

import pytest

from browser.pages import needs_chromium, ref
from stead.browser import Accounts

pytestmark = needs_chromium

SESSION, RENEWED, TOKEN = "s3cr3t-session-id", "renewed-session-id", "tok.0123456789abcdefghijk"


@pytest.fixture
def sign_in(accounts, site, tmp_path):
    made = []

    def make(name, value=SESSION, owner=None):
        cookie = {"name": "sid", "value": value, "domain": "shop.test", "httpOnly": True}
        refused = {"name": "__Host-x", "value": "insecure", "domain": ".shop.test"}
        stored = {"origin": site.url(), "localStorage": [{"name": "token", "value": TOKEN}]}
        file = tmp_path / "state.json"
        file.write_text(json.dumps({"cookies": [refused, cookie], "origins": [stored]}))
        made.append(accounts.import_file(name, file, owner=owner))

    yield make
    for each in made:
        if each in accounts.list(owner=each.owner):
            accounts.remove(each.name, owner=each.owner)


def cookie_sent(user, site, host="shop.test", **options):
    site.page("/who", "Hello")
    user.do("open", url=site.url("/who", host), **options)
    return site.got("/who")[-1].headers.get("cookie")


def test_only_an_account_carries_cookies_from_session_to_session(shared, users, site, sign_in):
    sign_in("work")
    sign_in("work", "bobs-own-session", owner="bob")
    ann, bob, eve = users(), users(owner="bob"), users(owner="eve")
    ann.do("open", url=site.page("/set", "Set", set_cookie="cart=1"))

    site.page("/renew", "Renewed", set_cookie=f"sid={RENEWED}")
    for host in ("shop.test", "other.test"):
        ann.do("open", url=site.url("/renew", host), account="work")
    assert site.got("/renew")[0].headers["cookie"] == f"sid={SESSION}"
    assert cookie_sent(ann, site) == "cart=1"
    later = users()
    assert cookie_sent(later, site, account="work") == f"sid={RENEWED}"
    assert cookie_sent(later, site, "other.test", account="work") is None

    assert cookie_sent(bob, site) is None
    assert cookie_sent(bob, site, account="work") == "sid=bobs-own-session"
    assert "There is no account work" in eve.fail("open", url=site.url(), account="work")
    assert (bob.do("accounts"), eve.do("accounts")[:14]) == ("work: shop.test", "There are none")
    assert Accounts(shared.home, "other").list() == []


def test_an_account_asks_whatever_is_granted_for_its_site(fresh, site, sign_in, accounts):
    sign_in("work")
    url, scope = site.page("/in", "<button>Go</button>"), {"host": f"shop.test:{site.port}"}
    both = fresh.runtime.grants.add({"host": [scope["host"], "account:work"]})
    assert fresh.ask("open", url=url, account="work").status == "completed"
    fresh.runtime.grants.revoke(both.id)
    waiting = fresh.ask("open", url=url, account="work")
    assert "signed in with the account work" in waiting.pending[0].reason
    page = fresh.approve(waiting).text
    grant = fresh.runtime.grants.add(scope)
    waiting = fresh.ask("click", ref=ref(page, "Go"))
    fresh.runtime.grants.revoke(grant.id)
    assert waiting.pending[0].destinations == (site.url(), "account:work")

    accounts.remove("work")
    assert "its tabs were closed" in fresh.approve(waiting).actions[0].result


def test_no_cookie_or_password_reaches_the_model_or_the_ledger(shared, fresh, site, sign_in):
    sign_in("work")
    site.page("/export", f"id,{SESSION}", content_disposition=f"attachment; filename={SESSION}.csv")
    site.page("/pin", "<input type=password value=framed-password>")
    html = f"""<title>{SESSION}</title><p>Yours is {SESSION}</p><p id=out></p>
    <a href="/export?{SESSION}">Get {SESSION}</a><iframe src=/pin></iframe>
    <table><tr><td><input type=password value="correct  horse"><td><input type=password value=4711>
    </table><script>
    document.cookie = 'made=' + encodeURIComponent('made in a script');
    out.append(localStorage.token, ' made in a script'); alert('{SESSION}')</script>"""
    page = fresh.do("open", url=site.page("/leaky", html), account="work")
    assert "Yours is [REDACTED:COOKIE]" in page
    assert "[REDACTED:TOKEN] [REDACTED:COOKIE]" in page
    assert "4711" not in page.replace(str(site.port), "")
    assert "The text is not there" in fresh.do("wait", text=SESSION[:9], seconds=0.1)
    assert "was redacted" in fresh.until("Downloaded", fresh.do("click", ref=ref(page, "link")))

    files = (path for path in shared.home.rglob("*") if path.is_file())
    kept = [path for path in files if "blobs" in path.parts]
    stored = b"".join(path.read_bytes() for path in kept).decode("latin-1")
    stored += "".join(each.model_dump_json() for each in shared.ledger.events(fresh.session.id))
    assert "id,[REDACTED:COOKIE]" in stored
    assert "Yours is" in stored
    for secret in (SESSION, TOKEN, "made in a script", "horse", "framed-password"):
        assert secret not in stored


def test_a_screenshot_does_not_depend_on_a_cookie_that_the_page_prints(user, site):
    def picture(value, cookie):
        box = "style='width: 400px; height: 30px; margin: 0'"
        html = f"<p {box}>Id: {value}</p><input {box} value={value}>"
        user.do("open", url=site.page("/shown", html, set_cookie=f"sid={cookie}"))
        return user.turn("screenshot").actions[0].files[0].blob

    covered = picture(SESSION, SESSION)
    assert picture(RENEWED, RENEWED) == covered
    assert picture("nothing-to-hide", RENEWED) != covered
