"""`scripts`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stead import InvalidInput
from stead.code import Script, Scripts
from stead.code.sources import read_source
from stead_frontends.cli import cards
from stead_frontends.cli.opening import open_runtime, resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, exact, line


def show_all(screen: Screen) -> Exit:
    """List the scripts."""
    with _scripts(screen) as scripts:
        found = scripts.list()
    rows = [[(s.name, "cyan"), (_terms(s), "dim"), (brief(s.description), "")] for s in found]
    command = screen.command("scripts", "add", "NAME", "FILE")
    hint = line(f"There are no scripts. Add one with: {command}")
    value = [each.model_dump(mode="json", exclude={"source"}) for each in found]
    screen.result(value, columns(rows, screen.width()) or [hint])
    return Exit.DONE


def add(screen: Screen, name: str, file: str, schema: str | None, fields: dict[str, Any]) -> Exit:
    """Register one."""
    parameters = None if schema is None else _read_schema(schema)
    with _scripts(screen) as scripts:
        old = next((each for each in scripts.list() if each.name == name), None)
        script = scripts.add_file(name, resolved(file), parameters=parameters, **fields)
    verb = "Added" if old is None else "Kept" if old == script else "Replaced"
    done = line(f"{verb} script.{name} ", (f"({_terms(script)})", "dim"))
    note = line(("This is a copy: after you edit the file, add it again.", "dim"))
    screen.result(script, [done, note])
    return Exit.DONE


def show(screen: Screen, name: str) -> Exit:
    """Show one."""
    with _scripts(screen) as scripts:
        script = scripts.get(name)
    about = f"{_terms(script)} · registered {cards.moment(script.registered)}"
    lines = [line((f"script.{name}", "bold"), (f" · {about}", "dim"))]
    lines += [line(script.description)] if script.description else []
    if script.parameters:
        lines.append(
            line(("Parameters: ", "dim"), json.dumps(script.parameters, ensure_ascii=False))
        )
    screen.result(script, [*lines, line(""), exact(script.source.expandtabs().rstrip("\n"))])
    return Exit.DONE


def remove(screen: Screen, name: str) -> Exit:
    """Take one away."""
    with _scripts(screen) as scripts:
        script = scripts.remove(name)
    screen.result(script, [line(f"Removed script.{name}.")])
    return Exit.DONE


@contextmanager
def _scripts(screen: Screen) -> Iterator[Scripts]:
    with open_runtime(screen.options) as runtime:
        yield Scripts(runtime.records)


def _terms(script: Script) -> str:
    digest = script.digest.removeprefix("sha256:")[:12]
    return " · ".join([digest, script.language, *["read-only"] * script.read_only])


def _read_schema(given: str) -> Any:
    text = given if given.lstrip().startswith(("{", "[")) else read_source(resolved(given))
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"--parameters is not JSON: {error}.", code="invalid_script") from None
