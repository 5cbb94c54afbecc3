"""The syntax of the steps that only another program can parse. None of them is run."""

import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from yaml import ScalarNode

from stead.code.interpreters import Interpreter
from stead.code.limits import Limits
from stead.code.scripts import PREFIX, Scripts
from stead.code.sources import LANGUAGES, Language
from stead.code.steps.document import Step, line_in
from stead.code.steps.nodes import Faults, entries
from stead.dependencies.sets import Sets
from stead.programs import find_program
from stead.runtime.services import Services
from stead.sandbox.support import require_confinement
from stead_sdk import SteadError

_PARSING = Limits(seconds=60, memory_mb=1024, idle_seconds=1, kernels=1)
_NAMES = {"javascript": "JavaScript", "typescript": "TypeScript"}

_Code = tuple[Step, Language, str]


def check_syntax(
    steps: Sequence[Step], services: Services, workspace: Path | None, faults: Faults
) -> None:
    """Note what does not parse, and code that this machine has no way to run."""
    named = {PREFIX + each.name: each for each in Scripts(services.records).list()}
    codes: list[_Code] = []
    for step in steps:
        if step.kind == "shell":
            _check_command(step, workspace, faults)
        elif script := named.get(step.tool):
            codes.append((step, script.language, script.source))
        elif step.kind in LANGUAGES:
            codes.append((step, step.kind, step.subject))
    for_node = [each for each in codes if each[1] != "python"]
    try:
        if for_node:
            _check_in_node(for_node, services, workspace, faults)
        elif codes:
            require_confinement("Code")
    except SteadError as error:
        faults.add((for_node or codes)[0][0].line, f"It cannot run here. {error.message}")


def _check_in_node(
    codes: Sequence[_Code], services: Services, workspace: Path | None, faults: Faults
) -> None:
    sets = Sets(services.records, services.folder, "npm")
    node = Interpreter.start("javascript", services.confinement, workspace, sets, _PARSING)
    with closing(node):
        for step, language, source in codes:
            if not (found := node.check(source, language)).error:
                continue
            if found.kind == "no_stripper":
                faults.add(step.line, f"{found.error} Run: stead deps install --npm amaro@1")
                continue
            number = re.match(r"script\.[jt]s:(\d+)", found.error)
            cause = found.error.rpartition("SyntaxError: ")[2].partition("\n")[0].rstrip(".")
            _note(step, int(number[1]) if number else 1, _NAMES[language], cause, faults)


def _check_command(step: Step, workspace: Path | None, faults: Faults) -> None:
    bash = None if sys.platform == "win32" else find_program("bash", outside=workspace)
    if bash is None:
        return
    # The command may turn extended patterns on, which parsing alone does not notice.
    words, command = [bash, "-n", "-O", "extglob"], step.subject.encode(errors="replace")
    parsed = subprocess.run(words, input=command, env={}, capture_output=True, check=False)
    said = parsed.stderr.decode(errors="replace")
    if parsed.returncode and (found := re.search(r"line (\d+): (?!warning)(.*)", said)):
        line = min(int(found[1]), step.subject.rstrip("\n").count("\n") + 1)
        _note(step, line, "as a command", found[2], faults)


def _note(step: Step, line: int, what: str, cause: str, faults: Faults) -> None:
    if step.kind in ("tool", "script"):
        faults.add(step.line, f"Line {line} of {step.tool} is not valid {what}: {cause[:300]}.")
    elif isinstance(node := entries(step.node, Faults())[step.kind], ScalarNode):
        faults.add(line_in(node, line), f"It is not valid {what}: {cause[:300]}.")
