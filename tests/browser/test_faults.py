"""Pages that hang, and a Chromium that dies, is missing or is no longer needed."""

import os
import signal
import sys

import pytest

from browser.pages import User, changing, needs_chromium, ref
from stead import InvalidInput
from stead.browser import Browser

pytestmark = [*needs_chromium, pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")]

PAY = "<form method=post action=/slow><button>Pay</button></form>"


@pytest.fixture
def engine(shared):
    """Finds that of the shared browser, once a page is open, so that its times can be cut."""
    (host,) = (each for each in shared._services.plugins.hosts if each.name == "browser")
    return lambda: host.catalogs[0].__self__._driver._engine


def test_a_page_that_hangs_is_closed_and_the_rest_goes_on(user, site, engine, monkeypatch):
    cued, change = changing(site, "done(); setTimeout(() => { while (true); })")
    user.do("open", url=site.page("/fine", "Fine"))
    site.page("/spin", cued)
    user.do("open", url=site.url("/spin", "other.test"), new_tab=True)
    change()
    with monkeypatch.context() as patch:
        patch.setattr(engine(), "timeout", 0.3)
        assert "did not respond" in user.fail("wait", text="never")
    assert "/spin" not in user.do("tabs")
    assert "Fine" in user.do("snapshot")


def test_a_click_whose_answer_never_comes_goes_to_review(user, site, monkeypatch):
    from stead.browser.acting import dispatch

    def impatient(visit, target, *rest):
        """Only the click itself has little time, so that a slow machine still gets that far."""
        target.tab.page.set_default_timeout(500)
        return dispatch(visit, target, *rest)

    monkeypatch.setattr("stead.browser.acting.dispatch", impatient)
    site.page("/slow", lambda _: str(site.over.wait(60)))
    page = user.do("open", url=site.page("/pay", PAY), new_tab=True)
    turn = user.turn("click", ref=ref(page, "Pay"))
    assert "It was sent to the page. Tab" in reviewed(user, turn)


def test_a_crash_under_a_click_goes_to_review_and_chromium_restarts(user, site, chromium):
    site.page("/slow", lambda _: str((os.kill(chromium.pid, signal.SIGKILL), site.over.wait(60))))
    old = ref(user.do("open", url=(url := site.page("/pay", PAY))), "Pay")
    assert "The browser crashed" in reviewed(user, user.turn("click", ref=old))
    assert chromium.ends()
    assert "browser.open" in user.fail("click", ref=old)
    assert ref(user.do("open", url=url), "Pay") != old
    assert len(site.got("/slow")) == 1


def test_chromium_ends_when_it_is_idle(user, site, chromium, engine, monkeypatch):
    user.do("open", url=site.page("/up", "Up"))
    monkeypatch.setattr(engine(), "_idle", 0.01)
    assert chromium.ends()
    assert "closes when it is idle" in user.fail("snapshot")


def reviewed(user, turn):
    """Why a turn needs a review, which is then given."""
    assert turn.status == "needs_review", turn.text
    (item,) = turn.pending
    user.runtime.inbox.resolve(item.id, "unknown", revision=item.revision)
    user.session.resume_sync()
    return item.reason


def test_what_is_missing_comes_with_its_install_command(boot, site, tmp_path, monkeypatch):
    runtime = boot(plugins=[Browser(path=tmp_path / "absent")])
    user = User(runtime, runtime.session())
    assert "apt install chromium" in user.fail("open", url=site.url())
    monkeypatch.setattr("stead.extras.find_spec", lambda name: None)
    assert "[browser]" in user.ask("open", url=site.url()).actions[0].result


def test_two_runtimes_cannot_share_one_browser(boot):
    first = boot(plugins=[browser := Browser()])
    with pytest.raises(InvalidInput, match="still open"):
        boot(plugins=[browser], profile="work")
    first.close()
    boot(plugins=[browser], profile="work")
