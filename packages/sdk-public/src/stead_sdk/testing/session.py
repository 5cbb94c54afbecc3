"""Canned results for `ToolContext.call`, and canned answers for `ToolContext.ask`."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from fnmatch import fnmatchcase
from typing import Any

from stead_sdk.context import Verb
from stead_sdk.data import Json
from stead_sdk.effects import Effect
from stead_sdk.errors import CallFailed, NotPermitted
from stead_sdk.results import Ask, Question
from stead_sdk.testing.wire import as_json


class FakeSession:
    """The other tools and the user, as `Harness.session`.

    Attributes:
        calls: The name and the arguments of each tool that the plugin ran, oldest first.
        questions: All that it asked with `ToolContext.ask`.
    """

    def __init__(self, permitted: Sequence[str] | None) -> None:
        self.calls: list[tuple[str, Json]] = []
        self.questions: list[Question] = []
        self._permitted = permitted
        self._tools: dict[str, tuple[Any, Effect]] = {}
        self._answers: deque[str | None] = deque()

    def add_tool(self, name: str, result: Any, *, effect: Effect = "read") -> None:
        """Offer a tool. `result` is a value, a function of the arguments, or a `CallFailed`."""
        self._tools[name] = result, effect

    def answer(self, *answers: str | None) -> None:
        """Give the user's next answers, one for each question. None declines."""
        self._answers.extend(answers)

    def _serve(self, caller: Effect, doubts: list[str], verb: Verb, request: Json) -> Future[Any]:
        """Be the link of one call, which gathers in `doubts` the outcomes that are unknown."""
        future: Future[Any] = Future()
        try:
            request = as_json(request)
            if verb == "call":
                future.set_result(self._call(caller, doubts, request["tool"], request["arguments"]))
            else:
                future.set_result(self._ask(request) if verb == "ask" else self._list(caller))
        except Exception as error:  # noqa: BLE001 (it is the caller's)
            future.set_exception(error)
        return future

    def _call(self, caller: Effect, doubts: list[str], name: str, arguments: Json) -> Any:
        if not self._permits(name):
            raise NotPermitted(f"{name} is not among the plugin's permissions.tools.")
        if doubts:
            raise CallFailed(f"The outcome of {doubts[0]} is unknown.", status="skipped")
        if name not in self._tools:
            raise AssertionError(f"The test has no tool {name}. Add one with session.add_tool().")
        result, effect = self._tools[name]
        if caller == "read" and effect != "read":
            raise CallFailed(f"A read may call only reads, and {name} is not.", status="denied")
        self.calls.append((name, arguments))
        try:
            if isinstance(result, CallFailed):
                raise result
            return as_json(result(as_json(arguments)) if callable(result) else result)
        except CallFailed as error:
            doubts += [name] if error.status == "unknown" else []
            raise

    def _ask(self, request: Json) -> list[str]:
        self.questions += (questions := Ask.model_validate(request).questions)
        answers = []
        for question in questions:
            if not self._answers:
                fix = "Add one with session.answer()."
                raise AssertionError(f"The test has no answer to {question.text!r}. {fix}")
            if (answer := self._answers.popleft()) is None:
                raise CallFailed("The questions were not answered.", status="rejected")
            answers.append(answer)
        return answers

    def _list(self, caller: Effect) -> list[Json]:
        return [
            {"name": name, "description": "", "parameters": {"type": "object"}, "effect": effect}
            for name, (_, effect) in self._tools.items()
            if self._permits(name) and (caller != "read" or effect == "read")
        ]

    def _permits(self, name: str) -> bool:
        if self._permitted is None:
            return True
        return name != "call_tool" and any(fnmatchcase(name, each) for each in self._permitted)
