"""The steps of a file, as far as they can be checked with no tools at hand."""

import re
import shlex
import sys
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

import attrs
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from stead.code.scripts import PREFIX
from stead.code.sources import LANGUAGES, MAX_SOURCE, syntax_fault
from stead.code.steps import references
from stead.code.steps.nodes import Faults, entries, key_of, line_of, node_at, text_of, value_of
from stead.code.tools import INLINE
from stead_sdk import InvalidInput
from stead_sdk.data import Json

MAX_STEPS = 500
KINDS = ("tool", "script", "shell", *LANGUAGES)

_MEANT = {
    "with": "arguments",
    "args": "arguments",
    "name": "id",
    "run": "shell",
    "command": "shell",
}
_MAX_COMMAND = 100_000


@attrs.frozen
class Step:
    """One call, which may still lack the results of earlier ones."""

    id: str | None
    kind: str
    subject: str
    """The name of the tool or the script, or else the command or the code."""
    values: Json
    """Its arguments, or the variables of a command."""
    options: Json
    node: MappingNode

    @property
    def line(self) -> int:
        """Where it starts."""
        return line_of(self.node)

    @property
    def tool(self) -> str:
        """What it calls."""
        names = {"tool": self.subject, "script": PREFIX + self.subject, "shell": "shell"}
        return names.get(self.kind, INLINE)

    def arguments(self, results: Mapping[str, Any]) -> Json:
        """Complete the call, or raise `InvalidInput`."""
        values: Json = references.fill(self.values, results)
        if self.kind == "shell":
            return {"command": _exports(values) + self.subject, **self.options}
        if self.kind in LANGUAGES:
            return {"code": self.subject, "language": self.kind, "args": values}
        return values


def read_steps(root: Node, faults: Faults) -> list[Step]:
    """Return the steps that are sound enough to be checked against their tools."""
    listed: Node | None = root
    if isinstance(root, MappingNode):
        listed = _known(root, ("steps", "description"), faults).get("steps")
    if not isinstance(listed, SequenceNode) or not 0 < len(listed.value) <= MAX_STEPS:
        faults.add(listed or root, f"It needs `steps`: a list of 1 to {MAX_STEPS} steps.")
        return []
    steps, ids = [], set[str]()
    for node in listed.value:
        if not isinstance(node, MappingNode):
            faults.add(node, "A step is a mapping, such as `shell: ls`.")
            continue
        name = _id(node, ids, faults)
        if step := _step(node, name, ids, faults):
            steps.append(step)
        ids.update(filter(None, [name]))
    return steps


def guess(name: str, known: Collection[str]) -> str:
    """Suggest what a name may have been meant as."""
    return "".join(f" Did you mean {each}?" for each in get_close_matches(name, [*known], 1))


def line_in(node: ScalarNode, line: int) -> int:
    """The file's line for a line of some code. Only a | keeps the lines as they are."""
    return line_of(node) + (line if node.style == "|" else 0)


def _known(node: MappingNode, keys: Collection[str], faults: Faults) -> dict[str, Node]:
    found = entries(node, faults)
    for key in (each for each in found if each not in keys):
        hint = guess(_MEANT.get(key, key), keys) or f" The keys here are {', '.join(keys)}."
        faults.add(key_of(node, key), f"Unknown key {key!r:.80}.{hint}")
    return found


def _id(node: MappingNode, taken: set[str], faults: Faults) -> str | None:
    if (given := entries(node, Faults()).get("id")) is None:
        return None
    if not (isinstance(given, ScalarNode) and re.fullmatch(references.ID, text_of(given))):
        faults.add(given, "An id is a letter and then up to 63 letters, digits, - and _.")
        return None
    if text_of(given) in taken:
        faults.add(given, f"An earlier step has the id {text_of(given)} too.")
    return text_of(given)


def _step(node: MappingNode, name: str | None, earlier: set[str], faults: Faults) -> Step | None:
    kinds = [key for key in entries(node, Faults()) if key in KINDS]
    if len(kinds) != 1:
        _known(node, ("id", *KINDS, "arguments", "env", "timeout"), faults)
        faults.add(node, f"A step has exactly one of {', '.join(KINDS)}.")
        return None
    kind = kinds[0]
    holder, *more = ("env", "timeout") if kind == "shell" else ("arguments",)
    found = _known(node, ("id", kind, holder, *more), faults)
    values = value_of(found[holder], faults) if holder in found else None
    if not isinstance(values, dict | None):
        faults.add(found[holder], f"`{holder}` is a mapping of names to values.")
        return None
    if values:
        _check_references(values, found[holder], earlier, faults)
        values = _variables(found[holder], faults) if kind == "shell" else values
    if not (isinstance(subject := found[kind], ScalarNode) and text_of(subject).strip()):
        faults.add(key_of(node, kind), f"`{kind}` takes text. Quote any that starts with [ or {{.")
        return None
    _check_source(kind, subject, holder, faults)
    options = {key: value_of(found[key], faults) for key in more if key in found}
    return Step(name, kind, text_of(subject), values or {}, options, node)


def _check_references(values: Json, node: Node, earlier: set[str], faults: Faults) -> None:
    for place, step in references.references(values):
        if step is None:
            message = f"A reference is {references.FORM}. Write $${{{{ for a plain ${{{{."
            faults.add(node_at(node, place), message)
        elif step not in earlier:
            message = f"No earlier step has the id {step}.{guess(step, earlier)}"
            faults.add(node_at(node, place), message)


def _check_source(kind: str, node: ScalarNode, holder: str, faults: Faults) -> None:
    source, limit = text_of(node), _MAX_COMMAND if kind == "shell" else MAX_SOURCE
    if len(source) > limit:
        faults.add(node, f"It has {len(source):,} characters; the limit is {limit:,}.")
    elif references.mentions_step(source):
        use = 'and use it as "$NAME"' if kind == "shell" else "where code finds it in `args`"
        faults.add(node, f"A result is never put into `{kind}`. Pass it under `{holder}`, {use}.")
    elif kind == "python" and (fault := syntax_fault(source)):
        faults.add(line_in(node, fault[0]), f"It is not valid Python: {fault[1]}.")


def why_unusable(name: str) -> str | None:
    """Bash drops a value that is given to one of its own variables, or evaluates it."""
    own = "RANDOM|SRANDOM|OPTIND|HISTCMD|SECONDS|LINENO|E?UID|PPID|GROUPS|PS4|BASH(PID|OPTS|_.*)"
    if re.fullmatch(own, name):
        return f"{name} is the shell's own variable. Choose another name."
    return None


def _variables(node: Node, faults: Faults) -> Json:
    assert isinstance(node, MappingNode)
    if sys.platform == "win32":
        faults.add(node, "`env` needs a POSIX shell: cmd.exe has no safe way to quote a value.")
    found = {}
    for name, value in entries(node, Faults()).items():
        if why := why_unusable(name):
            faults.add(key_of(node, name), why)
        elif re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and isinstance(value, ScalarNode):
            found[name] = text_of(value)
        else:
            faults.add(key_of(node, name), "A variable has a name such as TOTAL_2, and one value.")
    return found


def _exports(variables: Json) -> str:
    """Quoted like this, a value is a value to the shell, whatever it holds."""
    lines = [f"export {k}={shlex.quote(references.as_text(v))}\n" for k, v in variables.items()]
    if "\0" in (joined := "".join(lines)) or len(joined.encode(errors="replace")) > _MAX_COMMAND:
        raise InvalidInput(
            f"The variables of a command hold at most {_MAX_COMMAND:,} bytes, and no NUL.",
            code="too_large",
        )
    return joined
