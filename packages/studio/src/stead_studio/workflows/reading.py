"""From what a person wrote to a checked workflow, and from that to an order for a run."""

import json
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import attrs

from stead.code.reports import Fault
from stead.code.sources import read_source
from stead.code.steps.nodes import Unreadable
from stead.graphs import validation
from stead.graphs.definition import Graph
from stead.graphs.orders import Order
from stead.limits import check_arguments, check_text
from stead.runtime.backstage import Backstage
from stead.runtime.setup import check_workspace
from stead.sessions.snapshot import Snapshot
from stead_sdk import InvalidInput
from stead_sdk.data import Json
from stead_studio.workflows import schemas
from stead_studio.workflows.checking import Checker
from stead_studio.workflows.compiling import Find, allowance, compile_document
from stead_studio.workflows.document import Document
from stead_studio.workflows.nodes import WorkflowNode, walk
from stead_studio.workflows.saved import Shelf, Workflow, refuse
from stead_studio.workflows.shaping import shape
from stead_studio.workflows.sheet import Sheet
from stead_studio.workflows.triggers import definitions as triggers


@attrs.frozen
class Reader:
    """That of one owner, whose workflows are the only ones that can be called."""

    _backstage: Backstage
    _shelf: Shelf
    _owner: str | None

    async def read(self, source: Any, workspace: Path | None, *, keep_place: bool) -> Workflow:
        """Check everything. With `keep_place`, a saved namesake's workspace comes first."""
        label, text = _text_of(source)
        try:
            sheet = Sheet(text, is_json=label.lower().endswith(".json"))
        except Unreadable as fault:
            raise refuse(label, [Fault(line=fault.line, message=fault.message)]) from None
        self._note_secrets(text, sheet)
        if (document := shape(sheet)) is None:
            raise refuse(label, sheet.report())
        last = self._shelf.latest(document.name, self._owner) if keep_place else None
        terms, find = self._terms((last and last.workspace) or workspace), self._finder()
        await Checker(self._backstage.services, terms, sheet, find).check(document)
        for place, message in triggers.find_faults(document.triggers):
            sheet.add(("triggers", *place), message)
        graph = compile_document(document, find, sheet.add)
        for found in () if sheet.faults.found else validation.find_faults(graph):
            sheet.add(_place_of(graph, found.place), found.message)
        if faults := sheet.report():
            raise refuse(label, faults)
        called = {e.workflow for _, e in walk(document.nodes) if isinstance(e, WorkflowNode)}
        return Workflow(
            name=document.name,
            owner=self._owner,
            workspace=terms.workspace,
            text=text,
            document=sheet.data,
            calls=tuple(sorted(called)),
        )

    def order(self, workflow: Workflow, given: Json, *, lenient: bool) -> Order:
        """Copy in each sub-workflow as it is now."""
        document, faults = Document.model_validate(workflow.document), list[Any]()
        graph = compile_document(document, self._finder(), lambda *fault: faults.append(fault))
        if faults:
            sheet = Sheet(workflow.text)
            for fault in faults:
                sheet.add(*fault)
            raise refuse(f"The workflow {workflow.name}", sheet.report())
        names = None if lenient else schemas.declared(document.input)
        for name in (each for each in given if names is not None and each not in names):
            raise InvalidInput(schemas.why_undeclared(name, names or []), code="invalid_arguments")
        return Order(
            graph=graph,
            kind="workflow",
            title=workflow.name,
            source=workflow.name if workflow.revision else None,
            revision=workflow.revision or None,
            input=schemas.with_defaults(document.input, given),
            owner=self._owner,
            budget=allowance(document.budget),
            parallel=document.parallel,
            model=document.model,
            workspace=workflow.workspace,
            terms=None if workflow.workspace else self._terms(None),
        )

    def _terms(self, workspace: str | Path | None) -> Snapshot:
        """No workspace means none, and never that of whichever process is at hand."""
        opener = attrs.evolve(self._backstage.opener, workspace=None)
        return opener.at(check_workspace(workspace), self._owner, None)

    def _finder(self) -> Find:
        """Each name is read once, so all calls of it get the same revision."""

        @cache
        def find(name: str) -> tuple[Document, int]:
            found = self._shelf.get(name, self._owner)
            return Document.model_validate(found.document), found.revision

        return find

    def _note_secrets(self, text: str, sheet: Sheet) -> None:
        """It would be stored redacted, and fail only once it ran."""
        if (clean := self._backstage.services.redactor.text(text)) != text:
            pairs = enumerate(zip(text.split("\n"), clean.split("\n"), strict=False), 1)
            line = next((number for number, (one, other) in pairs if one != other), 1)
            sheet.faults.add(line, "It holds a secret or broken Unicode, which cannot be stored.")


def _text_of(source: Any) -> tuple[str, str]:
    """Return what to call a definition, and its text."""
    if isinstance(source, os.PathLike):
        try:
            return os.fspath(source), read_source(source)
        except InvalidInput as error:
            code = error.code.replace("script", "workflow")
            raise InvalidInput(error.message, code=code, next_step=error.next_step) from None
    if isinstance(source, Mapping):
        source = json.dumps(check_arguments(source, "The workflow"), indent=2, ensure_ascii=False)
    text = check_text(source, "A workflow that is not a Path or a mapping")
    if text.endswith((".yaml", ".yml", ".json")) and "\n" not in text:
        raise InvalidInput("A str is a workflow's text.", next_step=f"Pass Path({text[:200]!r}).")
    return "The workflow", text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _place_of(graph: Graph, place: validation.Place) -> validation.Place:
    """The engine knows of a few limits that compiling does not, and counts nodes by number."""
    number = place[1] if len(place) > 1 and place[0] == "nodes" else None
    return ("nodes", graph.nodes[number].id) if isinstance(number, int) else place[:1]
