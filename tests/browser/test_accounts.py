"""Making, keeping and removing accounts."""

import json
import os
import stat
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from browser.pages import needs_chromium
from stead import Config, Conflict, InvalidInput, NotFound, SteadError
from stead.browser import Accounts
from stead.browser.chromium import find_chromium
from stead.browser.jars import Cookie, read_jar

VALUE = "s3cr3t-session-id"
TEXT = (
    "# Netscape HTTP Cookie File\n\n"
    f"#HttpOnly_.shop.test\tTRUE\t/\tTRUE\t2000000000\tsid\t{VALUE}\n"
    "other.test\tFALSE\t/a\tFALSE\t0\t7\t\n"
)
SID = {"name": "sid", "value": VALUE, "domain": ".shop.test", "httpOnly": True, "secure": True}
EMPTY = {"name": "7", "value": "", "domain": "other.test", "path": "/a"}
COOKIES = (Cookie(**SID, expires=2e9), Cookie(**EMPTY))


@pytest.fixture
def saved(home):
    return Accounts(home)


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "cookies.txt").write_text(TEXT)
    return path


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode("utf-16"),
        TEXT.replace("\t", "    ").encode(),
        TEXT.replace("\t", " \t ").encode(),
        TEXT.replace("\t0\t", "\t\t").replace("2000000000", "2000000000000").encode(),
        json.dumps({"cookies": [SID | {"expires": 2e9}, EMPTY | {"expires": -1}]}).encode(),
        json.dumps([SID | {"expirationDate": 2e9, "sameSite": None}, EMPTY]).encode("utf-16"),
    ],
    ids=["clean", "windows", "utf-16", "spaces", "padded", "expiries", "playwright", "extension"],
)
def test_cookies_are_the_same_however_they_were_saved(saved, file, content):
    file.write_bytes(content)
    assert saved.import_file("work", file).sites == ("other.test", "shop.test")
    assert saved._read("work", None).jar.cookies == COOKIES


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"{TEXT}sid={VALUE}", "Line 5 of"),
        (f'[{{"value": "{VALUE}"', "not valid JSON at line 1"),
        (f'[{{"name": "a", "value": "{VALUE}"}}]', "`domain` is missing"),
        (f'["{VALUE}"]', "neither a storage state"),
        ("# Nothing\n", "held no cookies"),
        ("#" * (1 << 20) + "\n", "at most 1 MiB"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_without_being_quoted(saved, file, text, fault):
    before = saved.import_file("work", file)
    file.write_text(text)
    with pytest.raises(InvalidInput, match=fault) as caught:
        saved.import_file("work", file, replace=True)
    assert VALUE not in str(caught.value)
    assert saved.list() == [before]


@given(st.integers(0, len(TEXT)), st.text('\t\n #[{"0-.x', max_size=4), st.integers(0, 9))
def test_a_damaged_file_gives_cookies_or_a_clear_error(place, put, lost):
    try:
        jar = read_jar(TEXT[:place] + put + TEXT[place + lost :], "The file")
    except InvalidInput as error:
        fault = error.message
    else:
        fault = (
            "The file" if all(each.domain and each.path[0] == "/" for each in jar.cookies) else ""
        )
    assert "The file" in fault


def test_an_account_is_kept_like_a_secret(boot, home, saved, file, tmp_path):
    saved.import_file("work", file)
    (kept,) = (p for p in home.rglob("*") if p.is_file() and VALUE.encode() in p.read_bytes())
    assert os.name == "nt" or stat.S_IMODE(kept.stat().st_mode) == 0o600
    runtime = boot(workspace=tmp_path)
    read = runtime.session().call_sync("read_file", {"path": str(kept)})
    assert "Stead's own data" in read.actions[0].result
    assert kept.name in runtime.backup(tmp_path / "plain.zip").left_out
    assert runtime.backup(tmp_path / "whole.zip", secrets=True).secrets


def test_names_and_owners_are_kept_apart(saved, file):
    saved.import_file("my-work", file, owner="bob")
    assert (saved.list(), [each.name for each in saved.list(owner="bob")]) == ([], ["my-work"])
    with pytest.raises(Conflict):
        saved.import_file("my-work", file, owner="bob")
    with pytest.raises(NotFound):
        saved.remove("my-work")
    with pytest.raises(NotFound, match="There is no file"):
        saved.import_file("folder", file.parent)
    with pytest.raises(InvalidInput, match="cannot name an account"):
        saved.import_file("../x", file)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a display.")
class TestLogin:
    pytestmark = needs_chromium

    def test_it_needs_a_display(self, saved, monkeypatch):
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(SteadError, match=r"no display.*stead browser import"):
            saved.login_sync("work")

    def test_closing_the_window_saves_the_account(self, home, saved, site, tmp_path, monkeypatch):
        """The window is kept off the screen, and its page closes it as the person would."""
        flags = "--headless '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
        flags += " --blink-settings=allowScriptsToCloseWindows=true"
        program = tmp_path / "chromium"
        program.write_text(f'#!/bin/sh\nexec {find_chromium(None)} {flags} "$@"')
        program.chmod(0o755)
        Config(home).set("browser_path", str(program))
        monkeypatch.setenv("DISPLAY", "unused")
        page = "<script>localStorage.token = 'kept'; setTimeout(close, 100)</script>"
        site.page("/login", page, set_cookie=f"sid={VALUE}")

        assert saved.login_sync("work", site.url("/login", "127.0.0.1")).sites == ("127.0.0.1",)
        jar = saved._read("work", None).jar
        assert (jar.cookies[0].value, jar.origins[0].localStorage[0].value) == (VALUE, "kept")
