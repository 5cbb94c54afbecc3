"""The files that a window's pages have sent, held in memory until one is saved."""

import asyncio
import hashlib
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath

import anyio
import attrs
from playwright.async_api import Download, Error

from stead.browser.secrecy import Secrecy
from stead.workspace.disk import MAX_FILE
from stead_sdk import File, ToolError

MAX_DOWNLOAD = MAX_FILE
MAX_KEPT = 10
MAX_HELD = 2 * MAX_DOWNLOAD
MAX_AT_ONCE = 3
SECONDS = 120
MAX_NAME = 100


@attrs.define
class Downloads:
    """Each is reported once, with the next result, which keeps its bytes as evidence."""

    _secrecy: Secrecy
    _new_ref: Callable[[], str]
    _note: Callable[[str], None]
    running: set[asyncio.Task[None]] = attrs.Factory(set)
    _arrived: list[tuple[str, bytes]] = attrs.Factory(list)
    _kept: dict[str, File] = attrs.Factory(dict)

    async def take(self, download: Download) -> None:
        """Wait for a download, and move it from the disk into memory."""
        name = download.suggested_filename
        held = sum(len(content) for _, content in self._arrived)
        crowded = len(self.running) >= MAX_AT_ONCE or len(self._arrived) + MAX_AT_ONCE >= MAX_KEPT
        if crowded or held >= MAX_HELD:
            self._note("A download was dropped, as the page started too many.")
            await _discard(download)
            return
        self.running.add(task := asyncio.create_task(self._receive(download, name)))
        task.add_done_callback(self.running.discard)

    def report(self) -> tuple[list[File], list[str]]:
        """Hand over what has arrived, and words on it. The window's secrets must be up to date."""
        files, lines, arrived, self._arrived = [], [], self._arrived, []
        for given, content in arrived:
            name = safe_name(self._secrecy.clean(given))
            if (cleaned := self._clean(content)) is None:
                lines.append(f"The download {name} was dropped, as it holds a cookie or password.")
                continue
            files.append(file := File(name=name, content=cleaned))
            self._kept[ref := self._new_ref()] = file
            digest = hashlib.sha256(cleaned).hexdigest()
            altered = " A cookie or password in it was redacted." if cleaned != content else ""
            lines.append(
                f"Downloaded {name} [ref={ref}], {len(cleaned):,} bytes, sha256 {digest}.{altered} "
                "browser.save_download puts it in the workspace."
            )
        while len(self._kept) > MAX_KEPT or _size(self._kept) > MAX_HELD:
            del self._kept[next(iter(self._kept))]
        if self.running:
            lines.append("A download is still running. browser.wait waits for it.")
        return files, lines

    def get(self, ref: str) -> File:
        """Find a download that is still held."""
        if ref not in self._kept:
            raise no_download(ref)
        return self._kept[ref]

    async def _receive(self, download: Download, name: str) -> None:
        fault = f"is over the limit of {MAX_DOWNLOAD:,} bytes"
        try:
            path = anyio.Path(await asyncio.wait_for(download.path(), SECONDS))
            if (await path.stat()).st_size <= MAX_DOWNLOAD:
                self._arrived.append((name, await path.read_bytes()))
                return
        except TimeoutError:
            fault = f"took more than {SECONDS} seconds"
        except (Error, OSError):
            fault = f"broke off, or {fault}"
        finally:
            await _discard(download)
        self._note(f"The download {safe_name(self._secrecy.clean(name))} {fault}.")

    def _clean(self, content: bytes) -> bytes | None:
        """Redact a text. Any other file would be spoilt by that."""
        text = content.decode("latin-1")
        if (cleaned := self._secrecy.clean(text, short=False)) == text:
            return content
        return None if b"\0" in content else cleaned.encode("latin-1")


def safe_name(given: str) -> str:
    """Make a name that is one plain, visible file on every system."""
    shown = "".join(each for each in given if unicodedata.category(each)[0] != "C")
    name = re.sub(r"[^\w .()+,=@\[\]-]", "_", re.split(r"[/\\]", shown)[-1]).strip(" .-")
    ending = PurePosixPath(name).suffix[:12]
    name = name if len(name) <= MAX_NAME else (name[: MAX_NAME - len(ending)] + ending).rstrip(" .")
    device = re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", name)
    return f"_{name}"[:MAX_NAME].rstrip(" .") if device else name or "download"


def no_download(ref: str) -> ToolError:
    """Make the error for a download that is not held."""
    return ToolError(
        f"There is no download {ref!r}. The last {MAX_KEPT} are held while the browser is open. "
        "Download it again.",
        code="no_download",
    )


async def _discard(download: Download) -> None:
    with suppress(Error):
        await download.cancel()
        await download.delete()


def _size(files: dict[str, File]) -> int:
    return sum(len(each.content) for each in files.values())
