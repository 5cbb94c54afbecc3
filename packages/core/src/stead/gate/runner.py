"""Running an action whose intent is on disk, and saying truthfully how it ended."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, get_args

import attrs
from pydantic_core import to_json

from stead.gate.actions import ActionState
from stead.gate.calling import CutOff, Raised, call_hook, call_tool, in_thread
from stead.gate.evidence import keep_file, redact_observations
from stead.gate.facts import Changed, ItemOpened, Resolution, ToolFinished, ToolInterrupted
from stead.gate.outcomes import edit_note, open_item, resolved, tool_origin
from stead.gate.previews import MAX_RESULT, preview
from stead.labels import following
from stead.ledger.redaction import Redactor, storable
from stead.models.messages import Status
from stead.store.blobs import Blobs
from stead.store.faults import StoreError
from stead_sdk import (
    Ask,
    CallFailed,
    FailedResult,
    File,
    Passage,
    SearchResults,
    SteadError,
    Tool,
    ToolContext,
    ToolError,
    WithFiles,
)
from stead_sdk.data import Json
from stead_sdk.effects import DataClass

MAX_LINK = 4000

Outcome = ToolFinished | ToolInterrupted | ItemOpened


@attrs.frozen
class Warned:
    """A built-in tool's result, with warnings that are for the user and not for the model."""

    text: str
    warnings: tuple[str, ...]


@attrs.frozen(kw_only=True)
class Runner:
    """Runs the actions of one session."""

    stream: str
    tools: Mapping[str, Tool[..., Any]]
    context: Callable[[ActionState], ToolContext]
    refusal: Callable[[DataClass], str | None]
    """Says why the session's model may not receive a class of data, if it may not."""
    blobs: Blobs
    redactor: Redactor
    threads: Executor

    async def run(self, action: ActionState, *, private: bool) -> Outcome:
        """Call the tool once, in a session that is `private` or not. Only cancellation gets out."""
        return await self._followed(action, self._run, private=private)

    async def reconcile(self, action: ActionState, *, private: bool) -> Outcome:
        """Let the tool look for what became of an action."""
        return await self._followed(action, self._reconcile, private=private)

    async def _followed(
        self,
        action: ActionState,
        work: Callable[[ActionState], Awaitable[Outcome]],
        *,
        private: bool,
    ) -> Outcome:
        with following(private=private or action.data_class == "private") as trail:
            outcome = await work(action)
        if not trail.private:
            return outcome
        marks: Json = {"private": True}
        if action.for_model and not action.secret and isinstance(outcome, ToolFinished):
            try:
                marks["withheld"] = self.refusal("private")
            except SteadError as error:  # A pack has broken, which must not lose the outcome.
                marks["withheld"] = self.redactor.text(error.message)
        return outcome.model_copy(update=marks)

    async def _run(self, action: ActionState) -> Outcome:
        assert action.started is not None
        tool, context = self.tools[action.call.name], self.context(action)
        bound = {tool.signature.context: context} if tool.signature.context else {}

        assert action.judged is not None
        keywords = tool.signature.keywords(action.judged)
        call, action.judged = partial(tool.function, **bound, **keywords), None
        harmless = action.was_read
        try:
            value = await call_tool(lambda: call, self.stream, action.id, self.threads)
        except Raised as raised:
            error = raised.args[0]
            grave = action.started.effect in ("irreversible", "payment") and not action.composite
            if grave and not isinstance(error, ToolError):
                return self._doubt(action, f"The tool raised {_describe(error)}")
            if isinstance(error, CutOff) and not harmless:
                return self._doubt(action, str(error))
            harmless |= isinstance(error, ToolError)
            value = FailedResult(text=storable(f"Error: {_describe(error)}"))
        return await self._returned(action, value, context, harmless=harmless)

    async def _returned(
        self, action: ActionState, value: Any, context: ToolContext, *, harmless: bool
    ) -> Outcome:
        assert action.started is not None
        if isinstance(value, list) and value and all(isinstance(each, Passage) for each in value):
            text = "\n\n".join(each.text for each in value)
            found = await self._finish(action, "ok", text, context.result_limit)
            refs = tuple(each.ref for each in value if each.ref) or None
            seen = redact_observations(value, self.redactor)
            origin = tool_origin(action).model_copy(update={"refs": refs, "observations": seen})
            return found.model_copy(update={"origin": origin})
        if isinstance(value, SearchResults):
            found = await self._finish(action, "ok", value.text, context.result_limit)
            links = tuple(self.redactor.text(link) for link in value.links if len(link) <= MAX_LINK)
            return found.model_copy(update={"links": links})
        if isinstance(value, WithFiles):
            found = await self._finish(action, "ok", value.text, context.result_limit)
            return found.model_copy(update=await self._keep(action, value.files))
        if isinstance(value, Warned):
            found = await self._finish(action, "ok", value.text, context.result_limit)
            changed = Changed(count=0, warnings=tuple(map(self.redactor.text, value.warnings)))
            return found.model_copy(update={"changed": changed})
        if isinstance(value, FailedResult):
            if action.attempts > 1 and not action.was_read:
                # That this attempt failed says nothing about the one before it.
                return self._doubt(action, f"A repeat failed. {value.text}")
            failed = await self._finish(action, "failed", value.text, context.result_limit)
            return failed if harmless else failed.model_copy(update={"partial": True})
        if isinstance(value, Ask):
            ask = Ask.model_validate(self.redactor.json(value.model_dump(mode="json")))
            reason = "The agent needs an answer to go on."
            return open_item(action, "question", action.started, reason, questions=ask.questions)
        return await self._finish(action, "ok", value, context.result_limit)

    async def _reconcile(self, action: ActionState) -> Outcome:
        tool = self.tools[action.call.name]
        assert tool.reconcile is not None
        try:
            found = await call_hook(
                tool.reconcile,
                tool,
                partial(tool.signature.parse, action.arguments),
                self.context(action),
                self.stream,
                self.threads,
            )
        except Raised as raised:
            return self._doubt(action, f"The tool's own check raised {_describe(raised.args[0])}")
        resolution, note = found if isinstance(found, tuple) and len(found) == 2 else (found, "")
        if resolution not in get_args(Resolution):
            return self._doubt(action, f"The tool's own check returned {resolution!r}.")
        if resolution == "unknown":
            return self._doubt(action, str(note) or "The tool's own check could not tell.")
        note = self.redactor.text(str(note))[:2000]
        return resolved(action, resolution, "The tool checked and", note, tool_origin(action))

    async def _finish(self, action: ActionState, status: Status, value: Any, limit: int) -> Outcome:
        text, is_json = (value, False) if isinstance(value, str) else _serialise(value)
        text, blob, limit = self.redactor.text(text), None, min(limit, MAX_RESULT)
        if len(text) > limit:
            is_json, text, blob = await self._shorten(text, limit, is_json=is_json)
        return ToolFinished(
            action=action.id,
            status=status,
            text=text,
            note=edit_note(action),
            origin=tool_origin(action),
            blob=blob,
            format="json" if is_json else None,
        )

    async def _keep(self, action: ActionState, files: Sequence[File]) -> Json:
        keep = partial(
            keep_file, origin=tool_origin(action), blobs=self.blobs, redactor=self.redactor
        )
        try:
            return {"files": await in_thread(lambda: tuple(map(keep, files)), self.threads) or None}
        except StoreError as error:
            note = f"{edit_note(action) or ''} Its files could not be kept: {error.code}."
            return {"note": note.lstrip()}

    async def _shorten(
        self, text: str, limit: int, *, is_json: bool
    ) -> tuple[bool, str, str | None]:
        try:
            shown, blob = await in_thread(partial(preview, text, limit, self.blobs), self.threads)
        except StoreError as error:
            # The action did happen. Losing the end of its output must not hide that.
            return False, f"{text[:limit]}\n[The rest could not be kept: {error.code}.]", None
        return is_json, shown, blob

    def _doubt(self, action: ActionState, reason: str) -> ToolInterrupted:
        return ToolInterrupted(action=action.id, reason=self.redactor.text(reason)[:2000])


def _serialise(value: Any) -> tuple[str, bool]:
    try:
        return to_json(value, fallback=repr, inf_nan_mode="strings").decode(), True
    except Exception:  # noqa: BLE001 (the action happened, whatever it returned)
        return storable(_attempt(repr, value)), False


def _describe(error: BaseException) -> str:
    words = _attempt(str, error)
    return (
        words
        if isinstance(error, ToolError | CutOff | CallFailed)
        else f"{type(error).__name__}: {words}"
    )


def _attempt(render: Callable[[Any], str], value: Any) -> str:
    try:
        return render(value)
    except Exception:  # noqa: BLE001 (its own __str__ or __repr__ is broken)
        return f"<{type(value).__name__}>"
