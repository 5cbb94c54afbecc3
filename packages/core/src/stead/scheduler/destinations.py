"""Where a job's messages go, and the scope of the grant for just that place."""

import os
import re
from datetime import datetime
from glob import escape
from pathlib import Path
from urllib.parse import urlsplit

from stead.home import inside_home, resolve_path
from stead.limits import check_text
from stead.policy.paths import literal
from stead.policy.scopes import Scope
from stead.runtime.services import Services
from stead.scheduler.commands import APPEND, POST
from stead_sdk import InvalidInput
from stead_sdk.data import Json

FILE, URLS = "file:", ("http://", "https://")
MAX_DESTINATION = 1000


def check_destination(services: Services, given: str | None, folder: Path | None) -> str | None:
    """Return a destination as it is stored. A file's path is from `folder`, if there is one."""
    if given is None or given == "history":
        return None
    text = check_text(given, "The destination", MAX_DESTINATION).strip()
    if not text.isprintable():
        raise _bad("A destination is one line of text.")
    if services.redactor.text(text) != text:
        raise _bad("The destination holds one of the profile's secrets, and would be stored.")
    if text.startswith(FILE):
        return FILE + str(_check_file(re.sub("^//(?=/)", "", text.removeprefix(FILE)), folder))
    if text.startswith(URLS):
        return _check_url(text)
    channel, _, recipient = text.partition(":")
    known = [f"{h.name}.{name}" for h in services.plugins.hosts for name in h.channels]
    if channel not in known:
        cause = f"{text[:80]!r} is not a destination. The channels here are: "
        raise _bad(cause + (", ".join(known) or "none") + ".")
    if not recipient.strip():
        raise _bad(f"The destination names no recipient on {channel}.")
    return f"{channel}:{recipient.strip()}"


def command_for(to: str) -> str:
    """Name the command that sends there."""
    if to.startswith(FILE):
        return APPEND
    return POST if to.startswith(URLS) else f"{to.partition(':')[0]}.send"


def scope_for(to: str) -> Scope:
    """Cover that command for that place, and nothing else."""
    if to.startswith(FILE):
        return Scope(tool=APPEND, path=literal(Path(to.removeprefix(FILE))))
    place = to if to.startswith(URLS) else to.partition(":")[2]
    return Scope(tool=escape(command_for(to)), host=f"={place}")


def arguments_for(to: str, job: str, about: str, due: datetime, text: str) -> Json:
    """Put a message as that command takes it."""
    if to.startswith(FILE):
        heading = f"## {job}, {due:%Y-%m-%d %H:%M %Z}"
        return {"path": to.removeprefix(FILE), "text": f"{heading}\n\n{text}"}
    if to.startswith(URLS):
        message = {"job": job, "about": about, "due": due.isoformat(), "text": text}
        return {"url": to, "message": message}
    return {"to": to.partition(":")[2], "text": text}


def _check_file(given: str, folder: Path | None) -> Path:
    whole = given if folder is None or given.startswith("~") else folder / given
    path = resolve_path(whole, "The destination")
    if not given or (os.path.exists(path) and not path.is_file()):  # noqa: PTH110 (it never raises)
        raise _bad(f"{path} is not an ordinary file.")
    if not os.path.isdir(path.parent):  # noqa: PTH112 (likewise)
        raise _bad(f"The folder {path.parent} does not exist.")
    if inside_home(path, path.parent):
        raise _bad(f"{path} is inside Stead's own data.")
    return path


def _check_url(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.hostname and parts.port != 0 and " " not in text
    except ValueError:
        usable = False
    if not usable:
        raise _bad(f"{text[:80]!r} is not a usable URL.")
    return text


def _bad(message: str) -> InvalidInput:
    next_step = "Give file:PATH, an http or https URL, or PLUGIN.CHANNEL:RECIPIENT."
    return InvalidInput(message, code="invalid_destination", next_step=next_step)
