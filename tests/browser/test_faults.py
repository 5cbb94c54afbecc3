"""Pages that hang, and a Chromium that dies, is missing or is no longer needed."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from browser.pages import User, changing, needs_chromium, ref
from stead import InvalidInput
from stead.browser import Browser
from stead.browser.chromium import find_chromium

pytestmark = [*needs_chromium, pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")]


class Watched:
    """Chromium behind a script that notes its process's id."""

    def __init__(self, folder):
        self.path, self._noted = folder / "chromium", folder / "pid"
        self.path.write_text(f'#!/bin/sh\necho $$ > {self._noted}\nexec {find_chromium(None)} "$@"')
        self.path.chmod(0o755)

    @property
    def pid(self):
        return int(self._noted.read_text())

    def ends(self):
        for _ in range(1200):
            try:
                if ") Z " in Path(f"/proc/{self.pid}/stat").read_text():
                    return True
            except OSError:
                return True
            time.sleep(0.05)
        return False


@pytest.fixture
def chromium(tmp_path):
    return Watched(tmp_path)


@pytest.fixture
def impatient(shared, monkeypatch):
    """Shortens the shared browser's timeout from the moment it is called."""

    def shorten():
        (host,) = (each for each in shared._services.plugins.hosts if each.name == "browser")
        engine = host.catalogs[0].__self__._driver._engine
        monkeypatch.setattr(engine, "timeout", 2)

    return shorten


def test_a_click_whose_answer_never_comes_goes_to_review(fresh, site, impatient):
    site.page("/slow", lambda _: str(site.over.wait(60)))
    html = "<form method=post action=/slow><button>Pay</button></form>"
    waiting = fresh.ask("click", ref=ref(fresh.do("open", url=site.page("/pay", html)), "Pay"))
    impatient()
    turn = fresh.approve(waiting)
    assert turn.status == "needs_review"
    assert "It was sent to the page" in turn.pending[0].reason
    assert len(site.got("/slow")) == 1


def test_a_page_that_hangs_is_closed_and_the_rest_goes_on(fresh, site, impatient):
    cued, change = changing(site, "done(); setTimeout(() => { while (true); })")
    fresh.do("open", url=site.page("/fine", "Fine"))
    site.page("/spin", cued)
    fresh.do("open", url=site.url("/spin", "other.test"), new_tab=True)
    change()
    impatient()
    assert "Tab 2 did not respond" in fresh.fail("wait", text="never")
    assert "Tab 2" not in fresh.do("tabs")


def test_chromium_restarts_after_a_crash_and_ends_with_the_runtime(boot, plugin, site, chromium):
    runtime = boot(plugins=[plugin(path=chromium.path)])
    user, url = User(runtime, runtime.session()), site.page("/up", "<button>Up</button>")
    old = ref(user.do("open", url=url), "Up")
    os.kill(chromium.pid, signal.SIGKILL)
    assert chromium.ends()
    assert "browser.open" in user.fail("click", ref=old)
    assert ref(user.do("open", url=url), "Up") != old
    runtime.close()
    assert chromium.ends()


def test_chromium_ends_when_it_is_idle(boot, plugin, site, chromium):
    runtime = boot(plugins=[plugin(path=chromium.path, idle=0.1)])
    user = User(runtime, runtime.session())
    assert "Up" in user.do("open", url=site.page("/up", "Up"))
    assert chromium.ends()
    assert "closes when it is idle" in user.fail("snapshot")


def test_chromium_ends_when_the_process_is_killed(home, site, chromium):
    program = f"""
import os, sys
from stead import Config, Runtime
from stead.browser import Browser
from stead.testing import ScriptedModel
Config().set("browser_path", {str(chromium.path)!r})
Config().set("web_allow", ["localhost:{site.port}"])
session = Runtime(ScriptedModel(), plugins=[Browser(resolver=lambda name: [])]).session()
assert "playwright" not in sys.modules
print(session.call_sync("browser.open", {{"url": sys.argv[1]}}).text, flush=True)
os.kill(os.getpid(), 9)
"""
    site.page("/up", "Still up")
    words = [sys.executable, "-c", program, site.url("/up", "localhost")]
    ended = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
    assert (ended.returncode, "Still up" in ended.stdout) == (-9, True)
    assert chromium.ends()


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
