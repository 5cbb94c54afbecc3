"""What of a document can be checked only against a runtime: its tools, models and callees."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import anyio
import attrs

from stead.code.sources import LANGUAGES
from stead.code.steps import checking as calls
from stead.code.steps.document import Step, _check_source, guess
from stead.code.steps.syntax import check_syntax
from stead.graphs.expressions import expressions_in, sole_expression
from stead.graphs.validation import Place
from stead.runtime.services import Services
from stead.sessions.snapshot import Snapshot
from stead_sdk import SteadError, Tool
from stead_sdk.data import Json
from stead_studio.workflows import nodes, schemas
from stead_studio.workflows.calls import tool_of
from stead_studio.workflows.compiling import Find, within
from stead_studio.workflows.document import Document
from stead_studio.workflows.shaping import at, leaves
from stead_studio.workflows.sheet import Sheet

Tools = Mapping[str, Tool[..., Any]]


@attrs.frozen
class Checker:
    """It notes faults on the sheet, where it also turns a number into text if that is meant."""

    _services: Services
    _terms: Snapshot
    _sheet: Sheet
    _find: Find

    async def check(self, document: Document) -> None:
        """Nothing that the document says is run."""
        every = [*nodes.walk(document.nodes)]
        calling = [e for e in every if isinstance(e[1], nodes.Calling | nodes.ShellNode)]
        agents = [(place, node) for place, node in every if isinstance(node, nodes.AgentNode)]
        users: list[tuple[Place, Any]] = [((), document), *agents]
        wanted = {name for _, user in users for name in user.tools or ()}
        tools = await self._tools(wanted | {tool_of(node) for _, node in calling})  # type: ignore[arg-type]
        for place, user in users:
            self._check_model(user.model, (*place, "model"))
            self._check_names(user.tools or (), (*place, "tools"), tools, document.tools)
        for place, schema in _schemas(document, every):
            for inner, message in schemas.find_faults(schema):
                self._sheet.add((*place, *inner), message)
        if (document.input or {}).get("type", "object") != "object":
            self._sheet.add(("input", "type"), "A workflow's input is an object.")
        for place, node in every:
            if isinstance(node, nodes.WorkflowNode) and not self._sheet.is_faulted(place):
                self._check_input(node, (*place, "input"))
        steps = [step for place, node in calling if (step := self._check_call(node, place, tools))]
        folder = Path(self._terms.workspace) if self._terms.workspace else None
        faults = self._sheet.faults
        await anyio.to_thread.run_sync(check_syntax, steps, self._services, folder, faults)

    async def _tools(self, wanted: set[str]) -> Tools:
        """A catalogue is woken only for a tool that is still missing."""
        plugins, terms = self._services.plugins, self._terms
        own = plugins.tools(terms.workspace)
        tools = {**plugins.catalogs.commands(terms), **{e.name: own[e.name] for e in terms.tools}}
        for name in sorted(wanted):
            if not any(fnmatchcase(each, name) for each in tools):
                tools = {**await plugins.catalogs.listed(terms, name), **tools}
        return tools

    def _check_model(self, name: str | None, place: Place) -> None:
        try:
            if name is not None:
                self._services.models.adopt(name)
        except SteadError as error:
            self._sheet.add(place, f"{error.message} {error.next_step}")

    def _check_names(
        self, names: tuple[str, ...], place: Place, tools: Tools, allowed: tuple[str, ...] | None
    ) -> None:
        for name in names:
            if not any(fnmatchcase(each, name) for each in tools):
                self._sheet.add(place, f"There is no tool {name!r:.80}.{guess(name, tools)}", name)
            elif not within((name,), allowed):
                self._sheet.add(place, f"{name} is not among the workflow's `tools`.", name)

    def _check_call(self, node: Any, place: Place, tools: Tools) -> Step | None:
        sheet, kind = self._sheet, nodes.kind_of(node)
        values = getattr(node, "arguments", {})
        step = Step(None, kind, getattr(node, kind), values, {}, sheet.node(place))
        if (tool := tools.get(step.tool)) is None:
            why = calls._why_missing(step, tools)
            sheet.add((*place, kind), _NO_SHELL if kind == "shell" else why)
            return None
        if kind == "shell" or kind in LANGUAGES:
            holder = "env" if kind == "shell" else "arguments"
            _check_source(kind, sheet.node((*place, kind)), holder, sheet.faults)
        elif values or not sheet.is_faulted(place):
            given = sheet.node((*place, "arguments") if values else place)
            if texts := calls._texts(step, given, tool.signature.schema):
                at(sheet.data, (*place, "arguments")).update(texts)
            calls._note(given, values | texts, _unknown(values), tool, sheet.faults)
        return step

    def _check_input(self, node: nodes.WorkflowNode, place: Place) -> None:
        try:
            schema = self._find(node.workflow)[0].input
        except SteadError:
            return  # Compiling reports it.
        if schema is None:
            return
        names, given = schemas.declared(schema), schemas.with_defaults(schema, node.input)
        for name in [each for each in given if names is not None and each not in names]:
            self._sheet.add((*place, name), schemas.why_undeclared(name, names or []))
            del given[name]
        for inner, message in calls._mismatches(given, _unknown(node.input), schema):
            field = "".join(f".{each}" for each in inner)
            self._sheet.add((*place, *inner), f"{node.workflow}, input{field}: {message[:300]}.")


_NO_SHELL = "A `shell` node needs a workspace, and this workflow has none."


def _unknown(values: Json) -> dict[Place, bool]:
    """The place of each template, and whether even its type is unknown."""
    found = {}
    for place, leaf in leaves(values):
        try:
            if expressions_in(leaf):
                found[place] = sole_expression(leaf) is not None
        except SteadError:
            found[place] = True
    return found


def _schemas(
    document: Document, every: list[tuple[Place, nodes.Common]]
) -> Iterator[tuple[Place, Json]]:
    if document.input is not None:
        yield ("input",), document.input
    for place, node in every:
        if isinstance(node, nodes.AgentNode) and node.output is not None:
            yield (*place, "output"), node.output
        for number, check in enumerate(node.checks if isinstance(node, nodes.Checked) else ()):
            if check.json_schema is not None:
                yield (*place, "checks", number, "json_schema"), check.json_schema
