"""A profile as a folder of plain files, which outlives Stead."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic_core import to_jsonable_python

from stead.clock import Clock
from stead.custody.conversation import read_conversation
from stead.custody.copies import noting_copy
from stead.custody.places import check_destination, list_files, occupied, sync_tree
from stead.custody.results import Export
from stead.custody.snapshots import open_copy, snapshot, verify_copy
from stead.custody.transcripts import as_json, as_markdown
from stead.graphs.rules import RUN, describe
from stead.home import StrPath
from stead.ledger.journal import Journal
from stead.records.history import RECORD
from stead.sessions.rules import SESSION
from stead.store.blobs import Blobs, sync_folder
from stead.store.faults import naming_faults
from stead.store.protocol import Entry, Query, Store
from stead_sdk import SteadError
from stead_sdk.data import Json

if TYPE_CHECKING:
    from stead.runtime.services import Services

FORMAT = 1


def export_profile(services: "Services", path: StrPath) -> Export:
    """Write a new folder, whole or not at all. What is damaged is listed, and stops nothing."""
    target = check_destination(path, services.folder, "The export")
    with snapshot(services) as database, open_copy(database) as copy, naming_faults(target):
        time = services.clock.now()
        with noting_copy(services.records, "export", target, time) as draft:
            draft.mkdir(mode=0o700)
            found = verify_copy(copy, services.blobs.folder)
            problems = {problem.stream: problem.message for problem in found.problems}
            sessions, runs, records = _canonical(
                draft / "canonical", copy, services.clock, problems
            )
            _profile_files(draft / "canonical" / "profile", services)
            export = Export(
                path=target,
                profile=services.folder.name,
                time=time,
                sessions=sessions,
                runs=runs,
                records=records,
                events=found.events,
                blobs=_evidence(draft / "evidence", copy, services.blobs),
                problems=tuple(problems.values()),
            )
            _indexes(draft / "indexes", copy)
            _describe(draft, export)
            _publish(draft, target)
    return export


def _canonical(
    folder: Path, store: Store, clock: Clock, problems: dict[str, str]
) -> tuple[int, int, int]:
    sessions, runs, records = 0, [], []
    (folder / "conversations").mkdir(parents=True)
    for stream in store.streams():
        try:
            if stream.startswith(SESSION.prefix):
                _conversation(folder / "conversations", store, clock, stream)
                sessions += 1
            elif stream.startswith(RUN.prefix):
                runs.append(_run(store, clock, stream))
            elif stream.startswith(RECORD.prefix):
                (journal := Journal(RECORD, stream, store, clock)).refresh(required=True)
                records.append(journal.state.revisions[-1])
        except SteadError as error:
            if error.code != "erased":
                problems.setdefault(stream, error.message)
    records.sort(key=lambda record: (record.kind, record.id))
    _write_lines(folder / "records.jsonl", (record.model_dump(mode="json") for record in records))
    _write_lines(folder / "runs.jsonl", sorted(runs, key=lambda run: run["created"]))
    return sessions, len(runs), len(records)


def _run(store: Store, clock: Clock, stream: str) -> Json:
    (journal := Journal(RUN, stream, store, clock)).refresh(required=True)
    state = journal.state
    nodes = [
        {
            "id": e.path,
            "status": e.phase,
            "output": e.output,
            "error": e.error,
            "sessions": [*e.spent],
        }
        for e in state.root.family()
        if e.parent
    ]
    results = {"input": state.opened.input, "output": state.root.output, "error": state.root.error}
    run: Json = to_jsonable_python(
        dict(describe(state)) | results | {"nodes": nodes, "artifacts": state.artifacts}
    )
    return run


def _conversation(folder: Path, store: Store, clock: Clock, stream: str) -> None:
    conversation = read_conversation(store, clock, stream)
    # With the stream's id, no two names meet, whatever a file system folds together.
    words = re.findall(r"\w+", f"{conversation.session.name[:40]} {stream[-16:]}")
    name = "-".join(words)
    (folder / f"{name}.json").write_bytes(as_json(conversation).encode())
    (folder / f"{name}.md").write_bytes(as_markdown(conversation).encode())


def _profile_files(folder: Path, services: "Services") -> None:
    folder.mkdir()
    for name, path in list_files(services.folder, services.store, secrets=False).files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # It has been removed since it was listed.
            shutil.copyfile(path, folder / name)


def _evidence(folder: Path, store: Store, blobs: Blobs) -> int:
    (folder / "blobs").mkdir(parents=True)
    events = (plain_event(entry) for stream in store.streams() for entry in store.read(stream))
    _write_lines(folder / "events.jsonl", events)
    heads = store.heads().items()
    _write_lines(
        folder / "heads.jsonl",
        ({"stream": name, "seq": head.seq, "hash": head.hash.hex()} for name, head in heads),
    )
    copied = 0
    for blob in store.references():
        with suppress(SteadError):  # It is among the problems.
            (folder / "blobs" / blob).write_bytes(blobs.get(blob))
            copied += 1
    return copied


def plain_event(entry: Entry) -> Json:
    """The payload stays text, as its digest is of exactly these bytes."""
    fields = {k: v.hex() if isinstance(v, bytes) else v for k, v in entry._asdict().items()}
    payload = entry.payload
    return fields | {"payload": None if payload is None else payload.decode(errors="replace")}


def _indexes(folder: Path, store: Store) -> None:
    folder.mkdir()
    _write_lines(folder / "rows.jsonl", _rows(store))


def _rows(store: Store) -> Iterator[Json]:
    for stream in store.streams():
        for row in store.rows(Query(None, stream)):
            body = row.body
            with suppress(ValueError):
                body = json.loads(body or "")
            yield row._asdict() | {"body": body}


def _describe(folder: Path, export: Export) -> None:
    summary = {"stead_export": FORMAT} | export.model_dump(mode="json", exclude={"path"})
    (folder / "manifest.json").write_bytes(json.dumps(summary, indent=2).encode() + b"\n")
    enclosures = files("stead.custody") / "enclosures"
    (folder / "README.md").write_bytes((enclosures / "README.md").read_bytes())
    (folder / "evidence" / "check.py").write_bytes((enclosures / "check.py").read_bytes())


def _publish(draft: Path, target: Path) -> None:
    sync_tree(draft)
    if os.path.lexists(target):
        raise occupied(target)
    draft.rename(target)
    sync_folder(target.parent)


def _write_lines(path: Path, values: Iterable[Json]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(map(as_line, values))


def as_line(value: Json) -> str:
    """Write one line of JSON. Many readers take three more characters for the end of a line."""
    line = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", lambda c: json.dumps(c[0])[1:-1], line) + "\n"
