"""Keeps a todo.txt that the user and other programs edit too."""

import hashlib
import threading
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from stead_sdk import Footprint, Happening, Host, Plugin, Polled, Skill, ToolError, tool
from todotxt_plugin.sheets import Sheet
from todotxt_plugin.tasks import Task

Json = dict[str, Any]
Words = Annotated[str, Field(max_length=1000)]

MAX_LISTED = 100
MAX_DUE = 700
"""As many ids as fit in a cursor."""


class TodoTxtPlugin(Plugin):
    name = "todotxt"

    def setup(self, host: Host) -> None:
        self._todo = Path(host.settings["folder"], "todo.txt")
        self._done = self._todo.with_name("done.txt")
        self._encoding = host.settings["encoding"]
        self._lock = threading.Lock()  # Several sessions may call at once.

        # A footprint lets the user's policy match these files, and label what is in them.
        def reads() -> Footprint:
            return Footprint(reads=[str(self._todo)])

        def writes() -> Footprint:
            return Footprint(reads=[str(self._todo)], writes=[str(self._todo)])

        def moves() -> Footprint:
            both = [str(self._todo), str(self._done)]
            return Footprint(reads=both, writes=both)

        host.add_tool(tool(self.list_tasks, effect="read", footprint=reads))
        host.add_tool(tool(self.add_task, footprint=writes, undo=self._remove))
        host.add_tool(tool(self.finish_task, footprint=writes, undo=self._reopen))
        host.add_command(tool(self.archive, footprint=moves, undo=self._bring_back))
        host.add_skill(Skill.read(Path(__file__).with_name("weekly-review")))
        host.add_trigger("due", self._newly_due)

    def list_tasks(self, words: Words = "", due_by: date | None = None) -> Json:
        """List the user's open tasks, by priority and then by due date.

        Args:
            words: Only those with all these words, such as "+garden @phone".
        """
        tasks = [each for each in _open(self._sheet(self._todo)) if each.mentions(words)]
        faults = [each.fault for each in tasks if each.fault]
        tasks = [each for each in tasks if not due_by or (each.due and each.due <= due_by)]
        tasks.sort(key=lambda each: (each.priority or "~", each.due or date.max))
        return {
            "today": _today(),
            "tasks": [each.line for each in tasks[:MAX_LISTED]],
            "total": len(tasks),
            "faults": faults[:MAX_LISTED],
        }

    def add_task(self, text: Words, due: date | None = None) -> Json:
        """Add a task to the user's list.

        Args:
            text: One line, such as "(A) Call Sam +trip @phone".
        """
        if len(text.strip().splitlines()) != 1 or "\0" in text:
            raise ToolError("A task is one line of text.")
        task = Task.new(text.strip(), due, _today())
        if task.fault:
            raise ToolError(task.fault)
        with self._lock:
            (sheet := self._sheet(self._todo)).append(task.line)
            sheet.save()
        return {"added": task.line, "new_file": sheet.new}

    def finish_task(self, words: Words) -> Json:
        """Mark a task as done.

        Args:
            words: Its line, or enough words to tell it from the others.
        """
        with self._lock:
            task = _only(_open(sheet := self._sheet(self._todo)), words.strip())
            sheet.replace(task.line, now := task.finished(_today()).line)
            sheet.save()
        return {"was": task.line, "now": now}

    def archive(self) -> Json:
        """Move the finished tasks to done.txt."""
        with self._lock:
            todo = self._sheet(self._todo)
            finished = [line for line in todo.lines if Task(line).done]
            _move(finished, todo, done := self._sheet(self._done))
        return {"archived": finished, "new_file": done.new and bool(finished)}

    def _remove(self, result: Json) -> None:
        with self._lock:
            (sheet := self._sheet(self._todo)).remove(result["added"])
            sheet.save()
            if result["new_file"]:
                sheet.delete_if_empty()

    def _reopen(self, result: Json) -> None:
        with self._lock:
            (sheet := self._sheet(self._todo)).replace(result["now"], result["was"])
            sheet.save()

    def _bring_back(self, result: Json) -> None:
        with self._lock:
            _move(result["archived"], done := self._sheet(self._done), self._sheet(self._todo))
            if result["new_file"]:
                done.delete_if_empty()

    def _newly_due(self, cursor: str | None) -> Polled:
        """The cursor lists what has been reported, so a task added late is not missed."""
        tasks = [t for t in _open(self._sheet(self._todo)) if t.due and t.due <= _today()]
        tasks.sort(key=lambda each: each.due or date.min, reverse=True)
        due = {hashlib.sha256(t.line.encode()).hexdigest()[:12]: t for t in tasks[:MAX_DUE]}
        told = set((cursor or "").split())
        news = [
            Happening(id=key, data={"task": task.line, "due": str(task.due)})
            for key, task in due.items()
            if key not in told
        ]
        return Polled(happenings=news, cursor=" ".join(due))

    def _sheet(self, path: Path) -> Sheet:
        return Sheet(path, self._encoding)


def _today() -> date:
    return datetime.now().astimezone().date()


def _open(sheet: Sheet) -> list[Task]:
    return [task for task in map(Task, sheet.lines) if not task.done]


def _only(tasks: list[Task], words: str) -> Task:
    found = [each for each in tasks if each.line == words]
    found = found or [each for each in tasks if words and each.mentions(words)]
    if len(set(found)) == 1:
        return found[0]
    if not found:
        raise ToolError(f"No open task has the words {words!r}.")
    choices = "\n".join(each.line for each in found[:10])
    raise ToolError(f"{len(found)} tasks have those words. Give one of their lines:\n{choices}")


def _move(lines: list[str], source: Sheet, target: Sheet) -> None:
    """The target is saved first, so a crash can repeat a task and cannot lose one."""
    for line in reversed(lines):
        source.remove(line)
    for line in lines:
        target.append(line)
    if lines:
        target.save()
        source.save()
