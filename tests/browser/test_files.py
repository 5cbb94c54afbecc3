"""Downloads and screenshots."""

import re
import struct

from hypothesis import given
from hypothesis import strategies as st

from browser.pages import needs_chromium, ref
from stead.browser.downloads import safe_name
from stead.custody.places import is_portable

pytestmark = needs_chromium

REPORT = bytes(range(256)) * 10


def attachment(site, path, body, name="report.bin"):
    disposition = f'attachment; filename="{name}"'
    return site.page(path, body, content_disposition=disposition, content_type="application/x-test")


def test_a_download_is_evidence_and_saving_it_can_be_undone(shared, fresh, user, site):
    user, other = fresh, user
    attachment(site, "/report", REPORT, "../../.bashrc")
    page = user.do("open", url=site.page("/files", "<a href=/report>Report</a>"))
    told = user.until("Downloaded", user.do("click", ref=ref(page, "Report")))
    (file,) = (file for turn in user.session.turns() for a in turn.actions for file in a.files)
    assert shared.ledger.blob(file.blob) == REPORT
    assert re.fullmatch(r"\w[\w.]*bashrc", file.name)
    assert not list(shared.workspace.iterdir())

    (saved := shared.workspace / "report.bin").write_text("Mine")
    download = ref(told, "Downloaded")
    assert "outside the workspace" in user.fail("save_download", ref=download, path="../x")
    other.do("open", url=site.url("/files"))
    assert "There is no download" in other.fail("save_download", ref=download, path="x")
    user.do("save_download", ref=download, path="report.bin")
    assert saved.read_bytes() == REPORT
    user.session.undo_sync()
    assert saved.read_text() == "Mine"


def test_opening_a_pdf_downloads_it(user, site):
    url = site.page("/bill.pdf", b"%PDF-1.4\n%%EOF", content_type="application/pdf")
    user.until("Downloaded bill.pdf", user.do("open", url=url))


def test_a_download_without_end_is_stopped(user, site, monkeypatch):
    for module in ("engine", "downloads"):
        monkeypatch.setattr(f"stead.browser.{module}.MAX_DOWNLOAD", 100_000)
    chunks = iter(lambda: site.over.wait(0.01) or b"x" * 50_000, True)
    url = attachment(site, "/endless", lambda _: chunks)
    told = user.until("over the limit of 100,000 bytes", user.do("open", url=url))
    assert "Downloaded" not in told


def test_a_screenshot_is_a_picture_of_bounded_size(shared, user, site):
    user.do("open", url=site.page("/tall", "<h1>Top</h1><div style='height: 20000px'></div>"))
    for full_page, height in ((False, 720), (True, 7000)):
        (file,) = user.turn("screenshot", full_page=full_page).actions[0].files
        assert file.media_type == "image/png"
        assert struct.unpack(">II", shared.ledger.blob(file.blob)[16:24]) == (1280, height)


@given(
    st.lists(st.sampled_from(["..", "/", "\\", "nul", ".", " ", "x" * 60]) | st.text(max_size=3))
)
def test_any_name_becomes_one_plain_file(parts):
    name = safe_name("".join(parts))
    assert is_portable(name)
    assert name.isprintable()
    assert len(name) <= 100
    assert not re.search(r'(?i)[/:*?"<>|]|^[. -]|[. ]$|^nul(\.|$)', name)
