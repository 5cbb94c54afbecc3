"""A file and a task, and the run that belongs to the two."""

import logging
from collections.abc import Sequence
from fnmatch import filter as matching
from typing import TYPE_CHECKING, Any

import attrs

from stead.batches.graphs import compile_workflow
from stead.batches.prompts import compile_prompt
from stead.batches.reading import read_rows
from stead.batches.results import MAP, RowResult, check_destination, results_of, save
from stead.batches.rows import marked, refuse_changed
from stead.gate.terms import highest
from stead.graphs.definition import MAX_ITEMS, Each, Graph, Node
from stead.graphs.orders import Order, check_budget
from stead.graphs.views import Run
from stead.home import StrPath, inside_home, resolve_path
from stead.limits import check_arguments, check_choice, check_list, check_name
from stead.runtime.setup import check_workspace
from stead.sessions.budget import Allowance, Budget
from stead.sessions.intake import fingerprint
from stead.sessions.snapshot import Snapshot
from stead_sdk import Conflict, InvalidInput
from stead_sdk.data import Json
from stead_sdk.effects import DATA_CLASSES, DataClass

if TYPE_CHECKING:
    from stead.runtime.runtime import Runtime

log = logging.getLogger("stead")


class Batch:
    """One task for each row of a JSONL or CSV file. Making one reads the file, and stores nothing.

    The same file, prompt, tools, model and schema are the same batch, in any process.

    Args:
        runtime: Does the work.
        file: The rows. Their values are untrusted data.
        prompt: With `{{column}}` for a row's value. If it has none, the row is attached.
            The default is each row's own `prompt`.
        tools: Names, in which `*` stands for anything. The default is all of the runtime's.
        model: The default is the runtime's.
        schema: The JSON Schema of each answer, which is otherwise text.
        delimiter: That of a CSV file, where its header leaves a doubt.
        owner: The end user, whose batch it is.

    Attributes:
        file: The file's resolved path.
    """

    def __init__(
        self,
        runtime: "Runtime",
        file: StrPath,
        prompt: str | None = None,
        *,
        tools: Sequence[str] | None = None,
        model: str | None = None,
        schema: Json | None = None,
        delimiter: str | None = None,
        owner: str | None = None,
        _workflow: Order | None = None,
    ) -> None:
        self._backstage, self._owner = runtime._backstage, owner
        self.file = resolve_path(file, "The file")
        if inside_home(self.file, runtime.workspace):
            raise InvalidInput(f"{self.file} is in a Stead home.", code="invalid_batch")
        self._rows, is_table = read_rows(self.file, delimiter)
        self._tools = tools if tools is None else check_list(tools, "tools")
        if _workflow is None:
            agent, self._items = compile_prompt(prompt, self._rows)
            node = Node(id=MAP, do=agent.model_copy(update={"output": _check_schema(schema)}))
            self._each = Order(graph=Graph(nodes=(node,)), kind="batch", title="")
        else:
            self._each, self._items = compile_workflow(_workflow, self._rows, typed=not is_table)
        self._model = model or self._each.model
        task = [prompt, self._each.source, self._tools and sorted(self._tools), model, schema]
        self._source = f"{self.file}#{fingerprint([*task, owner])[:12]}"
        latest = runtime.runs.list(kind="batch", source=self._source, owner=owner, limit=1)
        self._id = latest[0].id if latest else None

    @property
    def id(self) -> str | None:
        """Its latest run, or None if it has never been started."""
        return self._id

    def start(
        self,
        *,
        parallel: int = 4,
        retries: int = 0,
        budget: Budget | None = None,
        row_budget: Budget | None = None,
        workspace: StrPath | None = None,
        data_class: DataClass | None = None,
        again: bool = False,
    ) -> str:
        """Return the id of its run for `runtime.runs.resume`, storing one if there is none.

        A run keeps the terms that it started on. If the rows have changed since, this raises
        `batch_changed`.

        Args:
            parallel: How many rows may be in a model or a tool at once.
            retries: Further attempts for a row that fails.
            budget: For all the rows together.
            row_budget: For each row.
            workspace: The default is the runtime's.
            data_class: That of the rows, unless a policy gives the file a higher one.
            again: Start a new run, of every row, if the last one has ended.
        """
        order = self._order(parallel, retries, budget, row_budget, workspace, data_class)
        if self._id is not None and not again:
            self._run()
            self._compare_terms(self._id, order)
            return self._id
        if self._id and not (last := self._backstage.runs.get(self._id)).ended:
            raise Conflict(
                f"The batch's run {last.id} has not ended, so another could do a row twice.",
                code="run_busy",
                next_step=f"Cancel it first (stead runs cancel {last.id}).",
            )
        self._id = self._backstage.runs._start(order)
        return self._id

    def results(self) -> list[RowResult]:
        """One for each row, in order, however far it has got."""
        return results_of(self._run(), self._rows)

    def write(self, path: StrPath) -> list[RowResult]:
        """Replace a `.jsonl` or `.csv` file with the results, and return them."""
        check_destination(target := resolve_path(path, "The results' file"), self.file)
        save(target, results := self.results())
        return results

    def _run(self) -> Run:
        if self._id is None:
            message = "The batch has not been started."
            raise Conflict(message, code="run_not_found", next_step="Call start() first.")
        refuse_changed(run := self._backstage.runs.get(self._id), self.file, self._rows)
        return run

    def _order(
        self,
        parallel: int,
        retries: int,
        budget: Budget | None,
        row_budget: Budget | None,
        workspace: StrPath | None,
        data_class: DataClass | None,
    ) -> Order:
        check_choice("data_class", data_class, DATA_CLASSES)
        check_budget(budget)
        check_budget(row_budget)
        if type(retries) is not int or not 0 <= retries <= 100:
            raise InvalidInput(f"retries must be from 0 to 100, not {retries!r}.")
        backstage, each = self._backstage, self._each
        limits = Allowance(**dict(row_budget)) if row_budget else each.budget
        node = each.graph.nodes[0].model_copy(update={"retries": retries, "budget": limits})
        # Every row may begin, so those that wait for a person hold up no other.
        rows = Node(id=MAP, do=Each(over="${{ input.rows }}", node=node, parallel=MAX_ITEMS))
        folder = check_workspace(each.workspace or workspace)
        terms = each.terms or backstage.opener.at(folder, self._owner, None)
        label = backstage.services.rulebook(terms, None).class_of(self.file)
        return attrs.evolve(
            each,
            graph=Graph(nodes=(rows,), output={"rows": len(self._rows)}),
            kind="batch",
            title=self.file.name,
            source=self._source,
            revision=None,
            input={},
            rows=marked(self._items, self._rows),
            untrusted=each.untrusted or "input",
            data_class=label
            if label == "private"
            else highest(data_class or "internal", each.data_class),
            owner=self._owner,
            request_id=f"batch {fingerprint([self._source, self._id])}",
            budget=budget,
            parallel=parallel,
            model=self._model,
            terms=self._narrowed(terms),
        )

    def _narrowed(self, terms: Snapshot) -> Snapshot:
        """A slip would cost a whole batch. What a catalogue holds is not known here."""
        if self._tools is None:
            return terms
        known = [*self._backstage.services.plugins.declarations(terms.workspace)]
        for name in self._tools:
            if "." not in check_name(name, "A tool's name") and not matching(known, name):
                names = ", ".join(each.name for each in terms.tools) or "none"
                raise InvalidInput(f"There is no tool {name!r}.", next_step=f"There are: {names}.")
        return terms.narrowed(self._tools)

    def _compare_terms(self, run: str, order: Order) -> None:
        opened = self._backstage.runs._journal(run).state.opened
        if order.data_class == "private" and opened.data_class != "private":
            raise Conflict(
                f"The rows are private now, but {run} started with them as {opened.data_class}.",
                code="batch_changed",
                next_step=f"Start anew with again=True (--again), after `stead runs cancel {run}`.",
            )
        then, now = (_terms(each.parallel, each.graph) for each in (opened, order))
        if other := [name for name in now if now[name] != then[name]]:
            log.warning("The batch keeps the %s that it started with.", " and ".join(other))


def _terms(parallel: int, graph: Graph) -> dict[str, Any]:
    each = graph.nodes[0].do
    assert isinstance(each, Each)
    return {"parallelism": parallel, "retries": each.node.retries, "row budget": each.node.budget}


def _check_schema(given: Json | None) -> Json | None:
    if given is None:
        return None
    import jsonschema

    try:
        jsonschema.Draft202012Validator.check_schema(schema := check_arguments(given, "The schema"))
    except jsonschema.SchemaError as error:
        raise InvalidInput(f"The schema is not valid: {error.message[:300]}.") from None
    return schema
