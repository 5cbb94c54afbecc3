"""Reading a `SKILL.md`. What another agent would load is loaded, with warnings."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import attrs

from stead.workspace.decoding import decode_text, with_line_ends
from stead_sdk import InvalidInput

FILE = "SKILL.md"
MAX_FILE = 256 << 10
MAX_HEADER = 16_000
MAX_NAME = 64
MAX_DESCRIPTION = 1024

_RULE = re.compile(r"^(?:-{3,}|\.\.\.)[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"^([\w-]{1,64}) ?:(.*(?:\n(?![\w-]{1,64} ?:|#).*)*)", re.MULTILINE)


@attrs.frozen(kw_only=True)
class Document:
    """What a `SKILL.md` says."""

    name: str
    description: str
    body: str
    listed: bool = True
    """False if it is to be used only when the user names it."""
    warnings: tuple[str, ...] = ()


def main_file(names: Collection[str]) -> str | None:
    """Pick the `SKILL.md` among a folder's files, in any case of letters."""
    return min((each for each in names if each.lower() == FILE.lower()), default=None)


def plain_name(name: str) -> str:
    """The name under which a skill is known. It is safe as a folder's, or else empty."""
    words = re.findall(r"\w+(?:\.\w+)*", unicodedata.normalize("NFKC", name[:1000]).lower())
    return "-".join(words)[:MAX_NAME].rstrip(".-")


def one_line(text: str, limit: int) -> str:
    """Flatten a text, and drop what cannot be seen, but for the joiners of scripts."""
    flat = " ".join(text[: 4 * limit].split())
    return "".join(each for each in flat if each.isprintable() or each in "\u200c\u200d")[:limit]


def read_document(data: bytes, folder: str) -> Document:
    """Read the `SKILL.md` of the folder of this name, or raise `invalid_skill`."""
    if len(data) > MAX_FILE:
        raise _invalid(folder, f"is over {MAX_FILE >> 10} KiB")
    if (text := decode_text(data)) is None:
        raise _invalid(folder, "is not text")
    warnings: list[str] = []
    header, body = _split(with_line_ends(text).strip(), folder)
    fields = _fields(header, warnings)
    name = _name(fields.get("name", "").strip(), folder, warnings)
    if not (description := fields.get("description", "").strip()):
        warnings.append("It has no description, so its first paragraph stands in.")
        prose = (each for each in body.split("\n\n") if not re.fullmatch(r"\s*(#.*)?", each))
        description = next(prose, body.lstrip("# "))
    elif len(description) > MAX_DESCRIPTION:
        warnings.append(f"Its description is cut at {MAX_DESCRIPTION:,} characters.")
    elif re.search(rf"(?m)^description: *{re.escape(description)} +#\S", header):
        warnings.append("YAML ends its description at the `#`. Put the description in quotes.")
    if not (description := one_line(description, MAX_DESCRIPTION)):
        raise _invalid(folder, "has neither a description nor any text")
    return Document(
        name=name,
        description=description,
        body=body,
        listed=fields.get("disable-model-invocation", "").lower() not in ("true", "yes"),
        warnings=tuple(warnings),
    )


def _split(text: str, folder: str) -> tuple[str, str]:
    opening = _RULE.match(text)
    if opening is None:
        return "", text
    closing = _RULE.search(text, opening.end())
    if closing is None or closing.start() > MAX_HEADER:
        raise _invalid(folder, f"has no `---` to end its header within {MAX_HEADER:,} characters")
    return text[opening.end() : closing.start()], text[closing.end() :].strip("\n")


def _fields(header: str, warnings: list[str]) -> dict[str, str]:
    header = header.replace("\xa0", " ")  # Text that is pasted from a page has these.
    if (whole := _yaml(header)) is not None:
        fields = {key.lower(): value for key, value in whole.items()}
        if all(isinstance(fields.get(key, ""), str) for key in ("name", "description")):
            return {key: value for key, value in fields.items() if isinstance(value, str)}
    if header.strip():
        warnings.append("Its header is not valid YAML, so it was read line by line.")
    fields = {}
    for match in _FIELD.finditer(header):
        value = (_yaml(match[0]) or {}).get(match[1])
        raw = re.sub(r"^\s*[>|][+-]?\n", "", match[2])
        fields[match[1].lower()] = value if isinstance(value, str) else raw.strip()
    return fields


def _yaml(text: str) -> dict[str, Any] | None:
    """The base loader builds no objects, and leaves `007` and `no` as they are written."""
    import yaml

    try:
        loaded = yaml.load(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, OverflowError, ValueError):
        return None
    return loaded if isinstance(loaded, dict) else None


def _name(given: str, folder: str, warnings: list[str]) -> str:
    if not (name := plain_name(given) or plain_name(folder)):
        raise _invalid(folder, "has no usable name")
    if not given:
        warnings.append("It has no name, so its folder's stands in.")
    elif name != given:
        warnings.append(f"Its name {given[:80]!r} is read as {name}.")
    elif name != folder:
        warnings.append(f"Its name differs from that of its folder, {folder[:80]!r}.")
    return name


def _invalid(folder: str, fault: str) -> InvalidInput:
    step = "Begin it with `name` and `description` between two lines of `---`."
    return InvalidInput(f"The {FILE} of {folder!r} {fault}.", code="invalid_skill", next_step=step)
