"""The tools behind the checks. Each answers with a verdict, and fails only if it cannot decide."""

import base64
import hashlib
import unicodedata
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from anyio import to_thread

from stead.graphs.checks.terms import schema_fault
from stead.sessions.schemas import find_mismatch
from stead.workspace import disk
from stead.workspace.decoding import with_line_ends
from stead.workspace.paths import admit
from stead_sdk import ToolContext, ToolError
from stead_sdk.data import Json

if TYPE_CHECKING:
    from stead.graphs.checks.formats import Opened

MAX_SHOWN = 200_000
"""Characters of a file that a model is asked about."""
MAX_IMAGE = 700_000
"""Bytes of such an image."""


async def check_file(
    ctx: ToolContext,
    path: str,
    contains: str | None = None,
    json_schema: dict[str, Any] | None = None,
    show: bool = False,
) -> dict[str, Any]:
    """Check that a file opens as what its name says."""
    from stead.graphs.checks.formats import Broken, Unsure, open_bytes

    workspace, place = admit(ctx, path)
    try:
        data = await to_thread.run_sync(lambda: disk.read_bytes(place, workspace=workspace))
    except (FileNotFoundError, NotADirectoryError):
        return {"verdict": "failed", "detail": "It does not exist."}
    except IsADirectoryError:
        return {"verdict": "failed", "detail": "It is a folder, not a file."}
    except OSError as error:
        raise disk.refusal("read", path, error) from error
    seen = {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    try:
        if data and path.lower().endswith(".pdf"):
            opened = await _open_pdf(ctx, data)
        else:
            opened = await to_thread.run_sync(open_bytes, path, data)
        await to_thread.run_sync(_examine, opened, contains, json_schema)
    except Broken as fault:
        return {"verdict": "failed", "detail": str(fault), **seen}
    except Unsure as doubt:
        return {"verdict": "undecided", "detail": str(doubt), **seen}
    passed = {"verdict": "passed", "detail": f"{opened.kind}, {len(data):,} bytes.", **seen}
    return passed | _shown(opened, data) if show else passed


def check_value(value: Any, json_schema: dict[str, Any]) -> dict[str, Any]:
    """Check a node's result against a schema. A text that holds JSON counts as that JSON."""
    from stead.graphs.checks.formats import parse_json

    mismatch = _mismatch(value, json_schema)
    if mismatch and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            mismatch = _mismatch(parse_json(value), json_schema)
    return {"verdict": "failed" if mismatch else "passed", "detail": mismatch or ""}


async def gather(results: dict[str, Any]) -> dict[str, Any]:
    """Put the results of some nodes together, to be checked as one."""
    return results


async def _open_pdf(ctx: ToolContext, data: bytes) -> "Opened":
    """Its parser is native code, so it runs in the confined process that fetched pages get."""
    from stead.graphs.checks.formats import Broken, Opened, Unsure
    from stead.web.converting import Converter

    if b"%PDF-" not in data[:1024]:
        raise Broken("It does not open as PDF: it does not begin as one.")
    converter = Converter(ctx.confinement)
    try:
        page = await converter.pdf(data, ctx.owner)
    except ToolError as error:
        if error.message.startswith("The PDF has no text"):
            return Opened("PDF")
        if error.message.startswith("The PDF is damaged"):
            raise Broken(error.message) from error
        raise Unsure(
            error.message.removeprefix("It was downloaded, but could not be read. ")
        ) from error
    finally:
        await to_thread.run_sync(converter.stop)
    return Opened("PDF", None if page.notes else page.text)


def _examine(opened: "Opened", contains: str | None, schema: Json | None) -> None:
    from stead.graphs.checks.formats import Broken, Unsure

    if contains is not None:
        if opened.text is None:
            raise Unsure(f"It opens as {opened.kind}, but has no text that can be searched.")
        if _plain(contains) not in _plain(opened.text):
            raise Broken(f"It does not contain {contains!r}.")
    if schema is not None:
        if opened.value is None:
            raise Unsure("A schema applies only to JSON, JSONL, YAML, TOML, CSV and TSV files.")
        if mismatch := _mismatch(opened.value(), schema):
            raise Broken(mismatch)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", with_line_ends(text))


def _mismatch(value: Any, schema: Json) -> str | None:
    from referencing.exceptions import Unresolvable

    if fault := schema_fault(schema):
        raise ToolError(fault)
    try:
        mismatch = find_mismatch(value, schema)
    except (Unresolvable, RecursionError) as error:
        raise ToolError(f"The schema cannot be applied: {str(error)[:200]}.") from error
    return mismatch and f"It does not fit: {mismatch}."


def _shown(opened: "Opened", data: bytes) -> Json:
    """All of a file or none, since a model that saw a part would vouch for the whole."""
    if opened.text is not None and len(opened.text) <= MAX_SHOWN:
        return {"text": opened.text}
    if opened.text is None and opened.kind != "ZIP" and len(data) <= MAX_IMAGE:
        return {"base64": base64.b64encode(data).decode()}
    limits = f"{MAX_SHOWN:,} characters of text, or a picture of {MAX_IMAGE:,} bytes"
    return {"verdict": "undecided", "detail": f"A model can be shown at most {limits}."}
