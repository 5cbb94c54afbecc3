"""Checking a home, and rebuilding what is derived from its events."""

import importlib.metadata
import platform
import sqlite3
from collections import Counter
from typing import Any

from stead.ledger.facts import Rules
from stead.ledger.journal import Journal
from stead.ledger.ledger import Ledger, Verification
from stead.records.history import RECORD
from stead.runtime.services import Services
from stead.sessions.rules import SESSION
from stead.store.protocol import Append, Query, Row
from stead_sdk import Conflict, SteadError
from stead_sdk.data import Data


class Diagnosis(Data):
    """The state of a home, fit to share: it holds no names, prompts, arguments or results."""

    ok: bool
    versions: dict[str, str]
    database: tuple[str, ...]
    """Damage that SQLite itself reports."""
    ledger: Verification
    unreadable: dict[str, str]
    """The streams that cannot be folded, each with its error code."""
    stale: tuple[str, ...]
    """The streams whose rows differ from what their events give."""
    rebuilt: tuple[str, ...]
    events: dict[str, int]
    """How many there are of each type."""


def diagnose(services: Services, ledger: Ledger, *, rebuild: bool) -> Diagnosis:
    """Compare every stream's rows with its events, and on request replace the ones that differ."""
    from stead.custody.erasure import finish_erasures

    finish_erasures(services)
    store = services.store
    database, verification = tuple(store.check()), ledger.verify()
    events: Counter[str] = Counter()
    stale: dict[str, Append] = {}
    unreadable: dict[str, str] = {}
    for stream in store.streams():
        events.update(str(entry.type) for entry in store.read(stream))
        try:
            if repair := _find_repair(services, stream):
                stale[stream] = repair
        except SteadError as error:
            unreadable[stream] = error.code
    # A damaged chain is no better a witness than the rows, so those are left as they are.
    damaged = {problem.stream for problem in verification.problems}
    repairs = [each for stream, each in stale.items() if rebuild and stream not in damaged]
    rebuilt = _repair(services, repairs)
    left = tuple(stream for stream in stale if stream not in rebuilt)
    return Diagnosis(
        ok=verification.ok and not (database or unreadable or left),
        versions=_versions(),
        database=database,
        ledger=verification,
        unreadable=unreadable,
        stale=left,
        rebuilt=rebuilt,
        events=dict(sorted(events.items())),
    )


def _find_repair(services: Services, stream: str) -> Append | None:
    from stead.graphs.rules import RUN

    store = services.store
    kinds: tuple[Rules[Any], ...] = SESSION, RECORD, RUN
    head, stored = store.head(stream), store.rows(Query(None, stream))
    expected: list[Row] = []
    try:
        for rules in kinds:
            if stream.startswith(rules.prefix):
                expected = Journal(rules, stream, store, services.clock).replay()
    except SteadError as error:
        if error.code != "erased":
            raise
    # If the stream moved meanwhile, the two were read at different moments and prove nothing.
    if set(stored) == set(expected) or store.head(stream) != head:
        return None
    return Append(stream, head.seq, rows=expected, reset=True)


def _repair(services: Services, repairs: list[Append]) -> tuple[str, ...]:
    rebuilt: list[str] = []
    # Twice, since a row can be held by the wrong stream until that stream's own repair.
    for repair in repairs * 2:
        if repair.stream not in rebuilt:
            try:
                services.store.commit(repair)
            except Conflict:
                continue
            rebuilt.append(repair.stream)
    return tuple(rebuilt)


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "sqlite": sqlite3.sqlite_version}
    versions["platform"] = f"{platform.system()} {platform.machine()}"
    for name in ("stead", "pydantic", "httpx", "anyio", "xllamacpp"):
        try:
            versions[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            versions[name] = "not installed"
    return versions
