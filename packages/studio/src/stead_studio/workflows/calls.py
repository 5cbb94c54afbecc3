"""The nodes that are one call of a tool. A value reaches code or a command only as data."""

import re
import sys

from stead.code.scripts import PREFIX
from stead.code.sources import LANGUAGES
from stead.code.steps.document import why_unusable
from stead.code.tools import INLINE
from stead.gate.toolbox import CALL_TOOL
from stead.graphs.definition import Call
from stead.graphs.expressions import as_expression, last_call, quote, split
from stead.graphs.scope import VARIABLES
from stead.graphs.validation import Place
from stead.workspace.shell import MAX_TIMEOUT
from stead_studio.workflows.nodes import Calling, ShellNode, kind_of
from stead_studio.workflows.sight import Sight

_EXPRESSION = re.compile(rf"(?<!\$)\$\{{\{{[^{{}}]{{0,200}}?\b(?:{'|'.join(VARIABLES)})\b")
_PROGRAMS = dict.fromkeys(("shell", "start_process", "ssh"), "command")
_PROGRAMS |= dict.fromkeys(("run_code", INLINE), "code")
"""The tools that run one of their arguments."""
_PLAIN_SHELL = re.compile(
    r"""(?:(?!<<|\(\(|\[\[)[^'"\\`#$]|\\.|\$\w|'[^']*+'|"(?:[^"\\`$]|\\.|\$\w)*+")*+""", re.DOTALL
)
"""After this, a shell takes single quotes for what they are, and evaluates nothing in them."""
_AS_WORD = (
    "Use a `shell` node with `env`. Or write just ${{ shellQuote(...) }}, outside any quotes and "
    "before any `, #, $(, ${, <<, (( or [[."
)
_AS_ARGUMENT = "Pass it under `arguments`, and the code finds it in `args`."
_AS_VARIABLE = 'Pass it under `env`, and use it as "$NAME".'


def tool_of(node: Calling | ShellNode) -> str:
    """The name of what a node calls."""
    kind = kind_of(node)
    subject = str(getattr(node, kind))
    return {"tool": subject, "script": PREFIX + subject, "shell": "shell"}.get(kind, INLINE)


def call(node: Calling, place: Place, sight: Sight, tools: tuple[str, ...] | None) -> Call:
    """Compile a tool, a script or some code."""
    kind, arguments, tool = kind_of(node), node.arguments, tool_of(node)
    sound = sight.template(arguments, (*place, "arguments"))
    if kind in LANGUAGES:
        refuse_pasting(code := getattr(node, kind), (*place, kind), sight, _AS_ARGUMENT)
        arguments = {"code": quote(code), "language": kind, "args": arguments}
    elif tool == CALL_TOOL:
        sight.fault((*place, kind), "Name the tool itself here. Any of a catalogue will do.")
    elif sound and (key := _PROGRAMS.get(tool)) and _pastes(tool, arguments.get(key)):
        advice = _AS_WORD if key == "command" else f"Use a `python` node. {_AS_ARGUMENT}"
        sight.fault((*place, "arguments", key), f"A value is never put into `{key}`. {advice}")
    return Call(tool=tool, arguments=arguments, tools=tools)


def command(node: ShellNode, place: Place, sight: Sight) -> Call:
    """Its timeout is the shell's own, which ends in a plain failure and needs no review."""
    if "${{" in node.shell:
        sight.note((*place, "shell"), f"A value is never put into `shell`. {_AS_VARIABLE}", "${{")
    if node.env and sys.platform == "win32":
        sight.fault((*place, "env"), "`env` needs a POSIX shell: cmd.exe cannot quote a value.")
    if (node.timeout or 0) > MAX_TIMEOUT:
        sight.fault((*place, "timeout"), f"A command may take {MAX_TIMEOUT:,} seconds at most.")
    lines = []
    for name, value in node.env.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            sight.fault((*place, "env", name), "A variable has a name such as TOTAL_2.")
        elif why := why_unusable(name):
            sight.fault((*place, "env", name), why)
        elif sight.template(value, (*place, "env", name)):
            lines.append(f"export {name}=${{{{ shellQuote({as_expression(value)}) }}}}\n")
    limit = {"timeout": node.timeout} if node.timeout else {}
    arguments = {"command": "".join(lines) + quote(node.shell), **limit}
    return Call(tool="shell", arguments=arguments, output_only=True)


def _pastes(tool: str, program: object) -> bool:
    """Whether a value could become a part of a program, and not just one word of a command."""
    pieces = split(program) if isinstance(program, str) else []
    quotable = _PROGRAMS[tool] == "command" and (tool == "ssh" or sys.platform != "win32")
    return not all(
        quotable and _PLAIN_SHELL.fullmatch(before) and last_call(value) == "shellQuote"
        for before, value in zip(pieces[::2], pieces[1::2], strict=False)
    )


def refuse_pasting(source: str, place: Place, sight: Sight, advice: str) -> None:
    """Note what looks like a template, in a text that is run just as it is written."""
    if found := _EXPRESSION.search(source):
        sight.note(place, f"A value is never put into `{place[-1]}`. {advice}", found[0])
