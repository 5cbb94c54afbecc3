"""The packs in force for one session. With none, it answers without loading anything."""

import os
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from stead.clock import Clock
from stead.gate.terms import Decision, Subject, highest
from stead.models.registry import is_mixture, members
from stead_sdk.effects import DATA_CLASSES, DataClass

if TYPE_CHECKING:
    from stead.policy.document import Pack

Recipient = Literal["model", "memory", "agent"]


class Layers:
    """Packs, from the lowest layer to the highest. It never changes, so threads can share it."""

    def __init__(
        self,
        clock: Clock,
        below: tuple["Pack", ...] = (),
        untrusted: tuple["Pack", ...] = (),
        session: "Pack | None" = None,
    ) -> None:
        self._clock = clock
        self._trusted = (*below, session) if session else below
        self._untrusted = untrusted
        self._session = session

    def decide(self, subject: Subject) -> Decision | None:
        """Judge a call. None means that no pack speaks, or not about all of it."""
        if not self._trusted and not self._untrusted:
            return None
        from stead.policy.deciding import decide

        return decide(subject, self._trusted, self._untrusted, self._session, self._clock.now())

    def class_of(self, path: Path, workspace: Path | None) -> DataClass:
        """Give the most guarded label that any layer puts on a path, or else `internal`."""
        for name in reversed(DATA_CLASSES):
            if patterns := self._labelled(name):
                from stead.policy.paths import PathPatterns

                read = PathPatterns.narrow if name == "public" else PathPatterns.wide
                if read(patterns, workspace).match(workspace / path if workspace else path):
                    return name
        return "internal"

    def label_on(self, path: Path, workspace: Path | None, name: DataClass) -> Decision | None:
        """Name a label that guards a path, or for a folder one that may guard a file in it."""
        packs = [p for p in (*reversed(self._trusted), *self._untrusted) if name in p.labels]
        if not packs:
            return None
        from stead.policy.paths import PathPatterns

        place = workspace / path if workspace else path
        labels = [(pack, pattern) for pack in packs for pattern in pack.labels[name]]
        exact = (each for each in labels if PathPatterns.wide(each[1:], workspace).match(place))
        if (found := next(exact, labels[0] if os.path.isdir(place) else None)) is None:  # noqa: PTH112
            return None
        pack, pattern = found
        reason = f"{pattern} is labelled {name}.{pack.note}"
        return Decision(verdict="deny", rule=f"labels.{name}", file=pack.file, reason=reason)

    def misnamed_tools(self, tools: Collection[str]) -> list[str]:
        """Warn of rules that misname one of some tools. Earlier versions cannot be corrected."""
        if not (packs := [p for p in self._trusted + self._untrusted if p.rules and not p.note]):
            return []
        from stead.policy.slips import misnamed_tools

        return [*misnamed_tools(packs, tools)]

    def private_within(self, folder: Path, workspace: Path | None) -> Path | None:
        """Find a private file under a folder. One too large to look through is itself returned."""
        if not (patterns := self._labelled("private")):
            return None
        from stead.policy.paths import MAX_SECONDS, PathPatterns
        from stead.workspace.patterns import Deadline

        try:
            return PathPatterns.wide(patterns, workspace).find(folder, Deadline.after(MAX_SECONDS))
        except TimeoutError:
            return folder

    def singled_out(self, workspace: Path | None) -> Callable[[Path], bool] | None:
        """Return a test for the files that a label, a rule or an exception may be about."""
        packs = self._trusted + self._untrusted
        if not packs:
            return None
        from stead.policy.paths import PathPatterns
        from stead.policy.scopes import listed

        rules = [rule for pack in packs for rule in pack.rules]
        scopes = [rule.scope for rule in rules] + [
            e.scope for rule in rules for e in rule.exceptions
        ]
        if any("path" in (scope.arguments or ()) for scope in scopes):
            return lambda path: True
        patterns = [pattern for scope in scopes for pattern in listed(scope.path)]
        patterns += [each for pack in packs for label in pack.labels.values() for each in label]
        return PathPatterns.wide(patterns, workspace).match if patterns else None

    def refusal(self, kind: Recipient, name: str, data_class: DataClass) -> Decision | None:
        """Say why a recipient may not receive a class of data, or return None if it may."""
        if kind == "model" and is_mixture(name):  # Every member receives it.
            refusals = (self.refusal(kind, each, data_class) for each in members(name))
            return next(filter(None, refusals), None)
        for cleared, rule, pack in self._clearances(kind, name):
            if highest(cleared, data_class) != cleared:
                reason = f"The {kind} {name} is not cleared for {data_class} data."
                file, note = (pack.file, pack.note) if pack else (None, "")
                return Decision(verdict="deny", rule=rule, file=file, reason=reason + note)
        return None

    def _labelled(self, name: DataClass) -> list[str]:
        packs = self._trusted if name == "public" else self._trusted + self._untrusted
        return [pattern for pack in packs for pattern in pack.labels.get(name, ())]

    def _clearances(
        self, kind: Recipient, name: str
    ) -> Iterator[tuple[DataClass, str, "Pack | None"]]:
        """Yield every limit that holds: that of the highest layer, and those not trusted."""
        found = (_clearance(pack, kind, name) for pack in reversed(self._trusted))
        local = kind == "model" and name.startswith("local:")
        yield next(filter(None, found), ("private" if local else "internal", "default", None))
        if not (self._session and _clearance(self._session, kind, name)):
            yield from filter(None, (_clearance(pack, kind, name) for pack in self._untrusted))


def _clearance(pack: "Pack", kind: Recipient, name: str) -> tuple[DataClass, str, "Pack"] | None:
    """Find the pack's most exact pattern for a recipient, or the strictest of equals."""
    table = pack.recipients.get(kind, {})
    matching = [pattern for pattern in table if fnmatchcase(name.lower(), pattern.lower())]
    if not matching:
        return None
    best = min(matching, key=lambda p: (-len(p.replace("*", "")), DATA_CLASSES.index(table[p])))
    return table[best], f'recipients.{kind}."{best}"', pack
