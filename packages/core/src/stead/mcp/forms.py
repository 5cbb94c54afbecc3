"""A server's questions as questions for the inbox, and the answers as the values it asked for."""

import math
import re
from collections.abc import Awaitable, Callable, Sequence
from datetime import date, datetime
from typing import Any
from urllib.parse import urlsplit

from stead_sdk import CallFailed, Question
from stead_sdk.data import Json

Asker = Callable[[Sequence[Question]], Awaitable[list[str]]]

MAX_FIELDS = 30
ATTEMPTS = 3
SKIP = "-"
DECLINE: Json = {"action": "decline"}

_PAGE = 10
_YES = ("yes", "y", "true", "1", "ok", "done", "accept")
_NO = ("no", "n", "false", "0", "decline")


async def elicit(server: str, request: Json, ask: Asker) -> Json:
    """Put one request to the user. Anything short of a full, valid answer declines it."""
    opening = f"The MCP server {server} asks: {request['message'][:900]}"
    try:
        if request.get("mode") == "url":
            return await _visit(opening, request["url"], ask)
        return await _fill(opening, request["requestedSchema"], ask)
    except CallFailed:
        return DECLINE


def coerce(answer: str, field: Json) -> Any:
    """Turn an answer into a field's value, or raise `ValueError` with what it must be."""
    kind, text = field.get("type"), answer.strip()
    if kind == "array":
        choices = _choices(field.get("items") or {})
        whole = text.casefold() in (label.casefold() for label in choices)
        parts = [text] if whole else [part.strip() for part in text.split(",") if part.strip()]
        values = [*dict.fromkeys(_chosen(part, choices) if choices else part for part in parts)]
        return _within(values, len(values), field, "minItems", "maxItems", " choices")
    if choices := _choices(field):
        return _chosen(text, choices)
    if kind == "boolean":
        if text.lower() not in _YES + _NO:
            raise ValueError("yes or no")
        return text.lower() in _YES
    if kind in ("integer", "number"):
        number = _number(text, whole=kind == "integer")
        return _within(number, number, field, "minimum", "maximum", "")
    value = _formatted(text, field["format"]) if "format" in field else answer
    return _within(value, len(value), field, "minLength", "maxLength", " characters")


async def _visit(opening: str, url: str, ask: Asker) -> Json:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        return DECLINE
    if parts.scheme not in ("http", "https") or not host or len(url) > 1500:
        return DECLINE
    request = f"It wants you to open this page on {host[:100]}:\n{url}\nAnswer when you have."
    text = f"{opening[: 1999 - len(request)]}\n{request}"
    return await _confirm(Question(text=text, options=("done", "decline")), ask)


async def _confirm(question: Question, ask: Asker) -> Json:
    (answer,) = await ask([question])
    return {"action": "accept"} if answer.strip().lower() in _YES else DECLINE


async def _fill(opening: str, schema: Json, ask: Asker) -> Json:
    fields, required = schema.get("properties") or {}, schema.get("required") or ()
    if len(fields) > MAX_FIELDS:
        return DECLINE
    if not fields:
        found = await _confirm(Question(text=opening, options=("yes", "no")), ask)
        return found if found == DECLINE else found | {"content": {}}
    content: Json = {}
    faults = dict.fromkeys(fields, "")
    for _ in range(ATTEMPTS):
        for key, answer in (await _put(opening, fields, required, faults, ask)).items():
            try:
                content |= _read(key, answer, fields[key], needed=key in required)
                del faults[key]
            except ValueError as error:
                faults[key] = f" It must be {error}."
        if not faults:
            return {"action": "accept", "content": content}
    return DECLINE


async def _put(
    opening: str, fields: Json, required: Sequence[str], faults: dict[str, str], ask: Asker
) -> dict[str, str]:
    keys, answers = [*faults], []
    for start in range(0, len(keys), _PAGE):
        page = keys[start : start + _PAGE]
        questions = [_question(key, fields[key], key in required, faults[key]) for key in page]
        first = {"text": f"{opening}\n{questions[0].text}"}
        answers += await ask([questions[0].model_copy(update=first), *questions[1:]])
    return dict(zip(keys, answers, strict=True))


def _question(key: str, field: Json, needed: bool, fault: str) -> Question:
    kind = field.get("type")
    choices = [*_choices(field.get("items") or {} if kind == "array" else field)]
    notes = {"integer": "a whole number", "number": "a number", "array": "any, with commas"}
    hints = [notes.get(str(kind)) or field.get("format")]
    if field.get("default") is not None:
        hints.append(f"{SKIP} for {str(field['default'])[:60]}")
    elif not needed:
        hints.append(f"{SKIP} to skip")
    label = ": ".join(filter(None, [field.get("title") or key, field.get("description")]))[:500]
    hint = f" ({'; '.join(filter(None, hints))[:150]})" if any(hints) else ""
    options = ["yes", "no"] if kind == "boolean" else [each[:200] for each in choices[:20]]
    return Question(text=f"{label or 'Answer'}{hint}{fault[:300]}", options=tuple(options))


def _read(key: str, answer: str, field: Json, *, needed: bool) -> Json:
    if answer.strip() not in ("", SKIP):
        return {key: coerce(answer, field)}
    if field.get("default") is not None:
        return {key: field["default"]}
    if needed:
        raise ValueError("given")
    return {}


def _choices(field: Json) -> Json:
    """The values of a choice, by the labels that the user sees."""
    if titled := field.get("oneOf") or field.get("anyOf"):
        return {str(each.get("title") or each["const"]): each["const"] for each in titled}
    values = field.get("enum") or ()
    labels = names if len(names := field.get("enumNames") or ()) == len(values) else values
    return dict(zip(map(str, labels), values, strict=True))


def _chosen(text: str, choices: Json) -> Any:
    spellings = {str(value): value for value in choices.values()} | choices
    folded = {label.casefold(): value for label, value in spellings.items()}
    if text not in spellings and text.casefold() not in folded:
        raise ValueError(f"one of {', '.join(choices)}")
    return spellings[text] if text in spellings else folded[text.casefold()]


def _number(text: str, *, whole: bool) -> float:
    if re.fullmatch(r"[-+]?\d{1,18}", text):
        return int(text)
    if whole:
        raise ValueError("a whole number, in digits only")
    decimal = re.fullmatch(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", text)
    if not decimal or not math.isfinite(float(text)):
        raise ValueError("a number, such as 1234.5")
    return float(text)


def _formatted(text: str, form: str) -> str:
    try:
        if form == "date":
            return date.fromisoformat(text).isoformat()
        if form == "date-time":
            moment = datetime.fromisoformat(text)
            return (moment if moment.tzinfo else moment.astimezone()).isoformat()
    except (ValueError, OverflowError):
        example = "2030-12-31" if form == "date" else "2030-12-31T09:30+01:00"
        raise ValueError(f"written like {example}") from None
    shapes = {"email": r"[^@\s]+@[^@\s]+", "uri": r"[A-Za-z][\w+.-]*:\S+"}
    if form in shapes and not re.fullmatch(shapes[form], text):
        raise ValueError("an email address" if form == "email" else "a full URL")
    return text


def _within(value: Any, size: float, field: Json, least: str, most: str, unit: str) -> Any:
    if field.get(least) is not None and size < field[least]:
        raise ValueError(f"at least {field[least]}{unit}")
    if field.get(most) is not None and size > field[most]:
        raise ValueError(f"at most {field[most]}{unit}")
    return value
