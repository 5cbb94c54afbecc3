"""Reading a plugin's folder, without running any of it."""

import codecs
import os
import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stead_sdk.data import Data, Json
from stead_sdk.errors import InvalidInput
from stead_sdk.manifest import Adds, Manifest, Permissions, Setting
from stead_sdk.permissions import (
    PLACEHOLDER,
    allows_url,
    resolve_permissions,
    spell_host,
    spell_path,
)
from stead_sdk.settings import resolve_settings, typed

__all__ = ["allows_url", "import_root", "read_manifest", "resolve_permissions", "resolve_settings"]

FILE = "pyproject.toml"
GROUP = "stead.plugins"
MAX_BYTES = 256 * 1024

_ENTRIES = f'[project.entry-points."{GROUP}"]'
_SUPPLIED = re.compile(r"\s*stead([-_.]+(sdk|core))?(?![\w.-])", re.IGNORECASE)
_TABLES = ("adds", "permissions", "settings")
_KEYS: dict[str, type[Data]] = {"adds": Adds, "permissions": Permissions, "settings": Setting}
_PLACES = {
    "name": f"The name in {_ENTRIES}",
    "entry": _ENTRIES,
    "python": "project.requires-python",
}


def read_manifest(folder: str | os.PathLike[str]) -> Manifest:
    """Read a plugin's `pyproject.toml`. Stead supplies the SDK, so that is no dependency.

    Raises:
        InvalidInput: With the code `invalid_manifest`. It names the key, and the fix.
    """
    document = _load(Path(folder) / FILE)
    project, own = _table(document, "project"), _table(document, "tool", "stead")
    name, entry = _entry(project)
    if unknown := sorted(own.keys() - set(_TABLES)):
        raise _invalid(f"tool.stead.{unknown[0]:.80} is not known.", _choose(unknown[0], _TABLES))
    dynamic = project.get("dynamic")
    for key in ("version", "dependencies"):
        if isinstance(dynamic, list) and key in dynamic:
            fix = f"Write {key} in [project], and take it out of `dynamic`."
            raise _invalid(f"project.{key} is dynamic, but a plugin is never built.", fix)
    copied: tuple[str, ...] = ("version", "description", "dependencies")
    fields = {key: project[key] for key in copied if key in project}
    fields |= {"name": name, "entry": entry, "python": project.get("requires-python", "")}
    try:
        manifest = Manifest.model_validate(fields | own)
    except ValidationError as error:
        raise _explained(error.errors()[0]) from error
    _check_meaning(manifest)
    needed = tuple(each for each in manifest.dependencies if not _SUPPLIED.match(each))
    return manifest.model_copy(update={"dependencies": needed})


def import_root(folder: str | os.PathLike[str], manifest: Manifest) -> Path:
    """Find the folder that the entry point's module is imported from: `src`, or the top."""
    module = manifest.entry.partition(":")[0].replace(".", "/")
    for root in (Path(folder) / "src", Path(folder)):
        if any(os.path.isfile(root / f"{module}{end}") for end in (".py", "/__init__.py")):  # noqa: PTH113 (it never raises)
            return root
    raise _invalid(
        f"{_ENTRIES} names {manifest.entry}, but there is no {module}.py or {module}/__init__.py.",
        f"Put it beside {FILE} or in src/.",
    )


def _load(path: Path) -> Json:
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        raise InvalidInput(
            f"There is no {FILE} in {path.parent}.",
            code="invalid_manifest",
            next_step="Name a plugin's folder. `stead plugins new NAME` makes one.",
        )
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise _invalid(f"It is over {MAX_BYTES:,} bytes.", "Shorten it.")
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return tomllib.loads(
            re.sub("\r\n?", "\n", content.decode("utf-16" if wide else "utf-8-sig"))
        )
    except OSError as error:
        raise _invalid(f"It cannot be read: {error.strerror}.", "Check its permissions.") from error
    except UnicodeDecodeError as error:
        raise _invalid(f"Byte {error.start:,} is not UTF-8.", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise _invalid(f"It is not valid TOML: {error}.", "Correct that line.") from error


def _table(document: Json, *keys: str) -> Json:
    for index, key in enumerate(keys):
        document = document.get(key, {})
        if not isinstance(document, dict):
            place = ".".join(keys[: index + 1])
            raise _invalid(f"{place} is not a table.", f"Write it as [{place}].")
    return document


def _entry(project: Json) -> tuple[str, str]:
    entries = _table(project, "entry-points", GROUP)
    fix = f'Write one line under {_ENTRIES}, quotes included, such as: notes = "notes:Notes"'
    if len(entries) != 1:
        raise _invalid(f"{_ENTRIES} has {len(entries)} entries, and must have one.", fix)
    [(name, entry)] = entries.items()
    module, _, attribute = (part.strip() for part in str(entry).partition(":"))
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise _invalid(f"{_ENTRIES} gives {entry!r:.80}, which is not module:Class.", fix)
    return name, f"{module}:{attribute}"


def _explained(fault: Any) -> InvalidInput:
    path = [str(part)[:80] for part in fault["loc"] if part != "[key]"]
    table = "tool.stead" if path[0] in _TABLES else "project"
    place = _PLACES.get(path[0]) or ".".join((table, *path))
    match fault["type"]:
        case "extra_forbidden":
            return _invalid(
                f"{place} is not known.", _choose(path[-1], _KEYS[path[0]].model_fields)
            )
        case "missing":
            return _invalid(f"{place} is missing.", 'Add it, as in version = "0.1.0".')
        case "string_pattern_mismatch":
            return _invalid(f"{place} is not a name.", "Use up to 64 letters, digits, - and _.")
        case "tuple_type":
            return _invalid(f"{place} is not a list.", f'Write {path[-1]} = ["one", "another"].')
        case "dict_type" | "model_type":
            inner = 'find = "read"' if path[0] == "adds" else 'type = "string", default = ""'
            shaped = f"Write {path[-1]} = {{ {inner} }}." if path[1:] else f"Write [{place}]."
            return _invalid(f"{place} is not a table.", shaped)
        case _:
            return _invalid(f"{place}: {fault['msg']}.", "Correct it.")


def _check_meaning(manifest: Manifest) -> None:
    for name, setting in manifest.settings.items():
        place = f"tool.stead.settings.{name}.default"
        try:
            if setting.default is not None:
                typed(setting, setting.default)
        except ValueError as error:
            raise _invalid(f"{place} is not {error}.", "Correct it, or its type.") from error
        if setting.type == "path" and setting.default:
            _check_entry(manifest, place, setting.default, "default")
    for key in ("read", "write", "hosts"):
        for entry in getattr(manifest.permissions, key):
            _check_entry(manifest, f"tool.stead.permissions.{key}", entry, key)
    if both := sorted(manifest.adds.tools.keys() & manifest.adds.commands.keys()):
        raise _invalid(f"tool.stead.adds has {both[0]} as a tool and a command.", "Rename one.")


def _check_entry(manifest: Manifest, place: str, entry: str, key: str) -> None:
    used = [] if key == "default" else PLACEHOLDER.findall(entry)
    for name in used:
        if name not in manifest.settings:
            fix = "Declare it under [tool.stead.settings]."
            raise _invalid(f"{place} uses {{{name}}}, which is not a setting.", fix)
        kind = manifest.settings[name].type
        if kind == "url" and (key != "hosts" or entry != f"{{{name}}}"):
            fix = f'A url gives a host and its port: write hosts = ["{{{name}}}"].'
            raise _invalid(f"{place} uses the url {name} in {entry!r}.", fix)
        if kind in ("boolean", "number") or (kind == "path" and key == "hosts"):
            raise _invalid(f"{place} uses {name}, which is a {kind}.", "Change the setting's type.")
    try:
        if not used:
            (spell_host if key == "hosts" else spell_path)(entry)
    except ValueError as error:
        raise _invalid(f"{place} has {entry!r:.80}, which {error}.", "Correct it.") from error


def _choose(key: str, known: Any) -> str:
    close = get_close_matches(key, list(known), 1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."


def _invalid(message: str, fix: str) -> InvalidInput:
    return InvalidInput(f"{FILE}: {message}", code="invalid_manifest", next_step=fix)
