"""The entry point of the board."""

import builtins
from collections.abc import Sequence

from stead.sessions.intake import Attachable
from stead_sdk.effects import DataClass
from stead_studio.board import claims, evidence, planning
from stead_studio.board.claims import check_token
from stead_studio.board.plugin import BoardPlugin
from stead_studio.board.shelf import Shelf
from stead_studio.board.tasks import Comment, Status, Task


class Board(BoardPlugin):
    """A profile's tasks, and in a catalogue the `board.*` tools. Pass it to `Runtime(plugins=)`.

    With `owner=`, a method sees only that end user's board. `by=` says who acts, and is not
    checked. `token=` is that of the claim under which a worker acts.
    """

    def add(
        self,
        title: str,
        *,
        description: str = "",
        after: Sequence[str] = (),
        requires: Sequence[str] = (),
        by: str = "user",
        owner: str | None = None,
        data_class: DataClass | None = None,
    ) -> Task:
        """Make a task, which comes `after` some others and `requires` artifacts of some names."""
        given = {"title": title, "description": description, "after": after, "requires": requires}
        return planning.add(self._shelf(owner, by), given, data_class)

    def get(self, task: str, *, owner: str | None = None) -> Task:
        """Read a task by its id, even from the trash."""
        shelf = self._shelf(owner)
        return shelf.show(shelf.open(task, trashed=True))

    def list(
        self, status: Status | None = None, *, owner: str | None = None
    ) -> builtins.list[Task]:
        """List the tasks of one status, or all that are not in the trash, oldest first."""
        return planning.listing(self._shelf(owner), status)

    def history(self, task: str, *, owner: str | None = None) -> builtins.list[Task]:
        """List a task's revisions, oldest first. Heartbeats and comments make none."""
        return planning.history(self._shelf(owner), task)

    def edit(
        self,
        task: str,
        *,
        revision: int,
        title: str | None = None,
        description: str | None = None,
        after: Sequence[str] | None = None,
        requires: Sequence[str] | None = None,
        by: str = "user",
        owner: str | None = None,
        data_class: DataClass | None = None,
    ) -> Task:
        """Replace the fields that are given, naming the revision read. A cycle is refused."""
        given = {"title": title, "description": description, "after": after, "requires": requires}
        return planning.edit(self._shelf(owner, by), task, revision, given, data_class)

    def comment(
        self,
        task: str,
        text: str,
        *,
        by: str = "user",
        owner: str | None = None,
        data_class: DataClass | None = None,
    ) -> Comment:
        """Add a comment. It needs no claim."""
        return evidence.comment(self._shelf(owner, by), task, text, data_class)

    def comments(self, task: str, *, owner: str | None = None) -> builtins.list[Comment]:
        """List a task's comments, oldest first."""
        return evidence.comments(self._shelf(owner), task)

    def attach(
        self,
        task: str,
        file: Attachable,
        *,
        name: str | None = None,
        token: int | None = None,
        by: str = "user",
        owner: str | None = None,
        data_class: DataClass | None = None,
    ) -> Task:
        """Keep a copy of a file, or an `Attachment`, under its own name or another."""
        shelf = self._shelf(owner, by)
        loaded, label = evidence.load(shelf, file, name, data_class)
        return evidence.attach(shelf, task, loaded, check_token(token), label)

    def read(self, task: str, artifact: str, *, owner: str | None = None) -> bytes:
        """Read an artifact by its name or hash, and check it against that hash."""
        return evidence.read(self._shelf(owner), task, artifact)

    def claim(self, task: str, *, by: str, seconds: float = 300, owner: str | None = None) -> Task:
        """Take a task that is ready, for `seconds` from each heartbeat. Keep `.claim.token`."""
        return claims.claim(self._shelf(owner, by), task, seconds)

    def claim_next(self, *, by: str, seconds: float = 300, owner: str | None = None) -> Task | None:
        """Take the oldest of the ready tasks that were claimed least often, if there is any."""
        return claims.claim_next(self._shelf(owner, by), seconds)

    def heartbeat(
        self, task: str, *, token: int, seconds: float | None = None, owner: str | None = None
    ) -> Task:
        """Renew a claim, by default for as long as before."""
        return claims.heartbeat(self._shelf(owner), task, check_token(token), seconds)

    def release(
        self,
        task: str,
        *,
        token: int | None = None,
        force: bool = False,
        by: str = "user",
        owner: str | None = None,
    ) -> Task:
        """Give a task back unfinished, or with `force` take it from whoever holds it."""
        return claims.release(self._shelf(owner, by), task, check_token(token), force=force)

    def done(
        self, task: str, *, token: int | None = None, by: str = "user", owner: str | None = None
    ) -> Task:
        """Finish a task whose dependencies are done and whose artifacts are there and intact."""
        return claims.finish(self._shelf(owner, by), task, check_token(token))

    def reopen(self, task: str, *, by: str = "user", owner: str | None = None) -> Task:
        """Take "done" back, unless a task that is done depends on it."""
        return planning.reopen(self._shelf(owner, by), task)

    def trash(self, task: str, *, owner: str | None = None) -> Task:
        """Hide a task that nobody holds or waits for. Its history and artifacts stay."""
        return planning.trash(self._shelf(owner), task)

    def restore(self, task: str, *, owner: str | None = None) -> Task:
        """Bring a task back from the trash."""
        return planning.restore(self._shelf(owner), task)

    def erase(self, task: str, *, owner: str | None = None) -> None:
        """Remove from the disk a task that could be trashed, with its comments and artifacts."""
        from stead_studio.board.erasing import erase

        erase(self._shelf(owner), task)

    def _shelf(self, owner: str | None, by: str = "user") -> Shelf:
        return Shelf(self._open(), owner, by)
