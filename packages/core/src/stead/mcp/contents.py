"""From what a server returns to a tool's result."""

import base64
import json
import mimetypes
from collections.abc import Iterable
from typing import Any

import attrs

from stead.limits import MAX_TEXT
from stead_sdk import FailedResult, File, WithFiles
from stead_sdk.data import Json

MAX_FILES = 10
MAX_FILE = 20 << 20


def of_call(result: Json) -> Any:
    """Convert the result of `tools/call`. Structured content stays a value if it says it all."""
    gathered = _Gathered()
    for block in result["content"]:
        gathered.add(block)
    text = "\n".join(gathered.texts)
    if (structured := result.get("structuredContent")) is not None:
        written = json.dumps(structured, ensure_ascii=False)
        if not text or _parsed(text) == structured:
            if len(written) <= MAX_TEXT and not (gathered.files or result.get("isError")):
                return structured
            gathered.texts = [written]
        elif not _wraps(structured, gathered.texts):
            gathered.texts.append(written)
    if result.get("isError"):
        return FailedResult(text=gathered.text or "The server gave no reason for the failure.")
    return gathered.result()


def of_resource(result: Json) -> str | WithFiles:
    """Convert the result of `resources/read`."""
    gathered = _Gathered()
    for each in result["contents"]:
        gathered.add_resource(each, labelled=len(result["contents"]) > 1)
    return gathered.result()


def of_prompt(result: Json) -> str | WithFiles:
    """Convert the result of `prompts/get`. Its messages are quoted, and never join the history."""
    gathered = _Gathered()
    for message in result["messages"]:
        gathered.texts.append(f"[{message['role']}]")
        gathered.add(message["content"])
    return gathered.result()


def of_list(items: Iterable[Json]) -> list[Json]:
    """Keep what a model can use of some resources, templates or prompts."""
    wanted = ("uri", "uriTemplate", "name", "description", "mimeType", "arguments")
    return [{key: item[key] for key in wanted if item.get(key)} for item in items]


@attrs.define
class _Gathered:
    texts: list[str] = attrs.Factory(list)
    files: list[File] = attrs.Factory(list)

    @property
    def text(self) -> str:
        text = "\n".join(self.texts)
        if len(text) > MAX_TEXT:
            return f"{text[:MAX_TEXT]}\n[{len(text) - MAX_TEXT:,} more characters were dropped.]"
        return text

    def result(self) -> str | WithFiles:
        text = self.text or "[The server returned no content.]"
        return WithFiles(text=text, files=tuple(self.files)) if self.files else text

    def add(self, block: Json) -> None:
        match block["type"]:
            case "text":
                self.texts.append(block["text"])
            case "image" | "audio":
                self._add_file(block["type"], block["mimeType"], block["data"])
            case "resource":
                self.add_resource(block["resource"], labelled=True)
            case _:
                self.texts.append(f"[Resource: {json.dumps(of_list([block])[0])}]")

    def add_resource(self, resource: Json, *, labelled: bool) -> None:
        if labelled:
            self.texts.append(f"[{resource['uri']}]")
        if "text" in resource:
            self.texts.append(resource["text"])
        else:
            kind = resource.get("mimeType") or "application/octet-stream"
            self._add_file("resource", kind, resource["blob"])

    def _add_file(self, stem: str, media_type: str, encoded: str) -> None:
        media_type = media_type.partition(";")[0].strip().lower()[:100]
        name = f"{stem}-{len(self.files) + 1}{mimetypes.guess_extension(media_type) or ''}"
        try:
            content = base64.b64decode("".join(encoded.split()) + "==")
        except ValueError:
            self.texts.append(f"[A file of type {media_type} was not valid base64.]")
            return
        if len(self.files) == MAX_FILES or len(content) > MAX_FILE:
            self.texts.append(f"[A file was dropped: a result keeps {MAX_FILES} of up to 20 MiB.]")
        elif media_type.startswith("text/") and (text := _decoded(content)) is not None:
            self.texts.append(text)
        else:
            self.files.append(File(name=name, media_type=media_type, content=content))
            self.texts.append(f"[{name}: {media_type}, {len(content):,} bytes]")


def _decoded(content: bytes) -> str | None:
    from stead.workspace.decoding import decode_text

    return decode_text(content)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _wraps(structured: Any, texts: list[str]) -> bool:
    """Many servers repeat their text under a single key."""
    if not isinstance(structured, dict) or len(structured) != 1:
        return False
    (inner,), values = structured.values(), [*map(_parsed, texts)]
    return inner in (texts, values) or [inner] in (texts, values)
