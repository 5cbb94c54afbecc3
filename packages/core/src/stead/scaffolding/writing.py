"""Writing the template out, without ever replacing a file."""

import re
from contextlib import ExitStack, suppress
from pathlib import Path
from string import Template

from stead.home import StrPath, resolve_path
from stead.scaffolding.template import FILES
from stead_sdk import Conflict, InvalidInput

_NAME = re.compile(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*")
MAX_NAME = 40


def new_plugin(name: str, folder: StrPath | None = None) -> Path:
    """Write a working plugin, with its manifest, a tool, tests and a README.

    Args:
        name: Up to 40 lower-case letters and digits, with single `-` or `_` between them.
        folder: It is created if need be. The default is `name` in the current folder.

    Returns:
        The folder.

    Raises:
        Conflict: One of the files exists. Nothing was written.
    """
    words = _spellings(name)
    root = resolve_path(name if folder is None else folder, "The plugin's folder")
    files = {root / Template(path).substitute(words): text for path, text in FILES.items()}
    try:
        with ExitStack() as rollback:
            for path, text in files.items():
                _create(path, Template(text).substitute(words), rollback)
            rollback.pop_all()
    except FileExistsError as error:
        raise Conflict(
            f"{error.filename} exists already, so nothing was written.",
            code="already_exists",
            next_step="Choose another name or folder.",
        ) from None
    except OSError as error:
        raise InvalidInput(
            f"The plugin cannot be written to {root}: {error.strerror}.",
            code="invalid_path",
            next_step="Choose another folder.",
        ) from None
    return root


def _spellings(name: str) -> dict[str, str]:
    if not (isinstance(name, str) and len(name) <= MAX_NAME and _NAME.fullmatch(name)):
        raise InvalidInput(
            f"{name!r:.80} cannot name a new plugin.",
            code="invalid_plugin",
            next_step=f"Use up to {MAX_NAME} lower-case letters and digits, starting with a "
            "letter, and single - or _ between them, as in my-notes.",
        )
    parts = re.split("[_-]", name)
    # With the suffix, a name such as `json` or `host` hides no module and no import.
    return {
        "name": name,
        "module": "_".join([*parts, "plugin"]),
        "project": "-".join([*parts, "plugin"]),
        "kind": "".join(map(str.capitalize, [*parts, "plugin"])),
    }


def _create(path: Path, text: str, rollback: ExitStack) -> None:
    for parent in reversed(path.parents):
        if not parent.is_dir():
            parent.mkdir()
            rollback.callback(_remove_if_empty, parent)
    with path.open("x", encoding="utf-8", newline="\n") as file:
        rollback.callback(path.unlink)
        file.write(text)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
