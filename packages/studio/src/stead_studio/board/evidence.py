"""What workers leave on a task: comments and artifacts. No end of a claim takes them away."""

import hashlib
import os
from pathlib import Path

from stead.gate.evidence import keep_file
from stead.gate.rulebook import Rulebook
from stead.labels import note_private
from stead.ledger.projections import read_row
from stead.limits import check_choice, check_text
from stead.models.messages import RUNTIME
from stead.sessions.intake import MAX_ATTACHMENT, Attachable, Attachment, load_attachments
from stead_sdk import File, InvalidInput, NotFound, Record
from stead_sdk.effects import DATA_CLASSES, DataClass
from stead_studio.board.claims import Proof, fence
from stead_studio.board.planning import check_artifact_name, check_unfinished, listed
from stead_studio.board.shelf import Entry, Shelf, comments_of, key, label_after
from stead_studio.board.tasks import Artifact, Comment, Task

MAX_COMMENT = 10_000
MAX_COMMENTS = 1000
MAX_ARTIFACTS = 200


def comments(shelf: Shelf, task_id: str) -> list[Comment]:
    """A task's comments, oldest first. Each keeps the class that the task had with it."""
    rows = shelf.rows(comments_of(shelf.open(task_id, trashed=True)))
    records = [read_row(Record, row) for row in rows]
    seen = [each for each in records if shelf.cleared or each.data_class != "private"]
    if any(each.data_class == "private" for each in seen):
        note_private()
    return [Comment.model_validate(each.data) for each in seen]


def comment(shelf: Shelf, task_id: str, text: str, data_class: DataClass | None) -> Comment:
    """Add one. Anyone may, so a worker that has lost its claim can still say what it found."""
    check_choice("data_class", data_class, DATA_CLASSES)
    text = shelf.services.redactor.text(check_text(text, "The comment", MAX_COMMENT))
    if not text.strip():
        raise InvalidInput("The comment is empty.")
    with shelf.locked():
        entry = shelf.open(task_id)
        what, label = comments_of(entry), label_after(entry.record.data_class, data_class)
        if (number := int(shelf.next_key(what))) > MAX_COMMENTS:
            raise InvalidInput(f"A task takes at most {MAX_COMMENTS:,} comments.", code="too_large")
        made = Comment(number=number, by=shelf.author, text=text, time=shelf.now)
        draft = shelf.draft(what, key(number), made.model_dump(mode="json"), 0, label)
        if label == entry.record.data_class:
            shelf.services.store.commit(draft)
        else:
            shelf.revise(entry, "relabelled", {}, data_class=label, also=[draft])
    return made


def retract(shelf: Shelf, task_id: str, number: int) -> None:
    """Put a comment in the trash."""
    records, kind = shelf.services.records, shelf.kind(comments_of(shelf.peek(task_id)))
    if (record := records._peek(kind, key(number))) and not record.trashed:
        records.trash(kind, record.id, revision=record.revision)


def attach(
    shelf: Shelf, task_id: str, file: Attachment, proof: Proof, data_class: DataClass | None
) -> Task:
    """Keep a file with a task."""
    if len(file.data) > MAX_ATTACHMENT:
        raise InvalidInput(f"An artifact is at most {MAX_ATTACHMENT >> 20} MiB.", code="too_large")
    name, services = check_artifact_name(shelf, file.name), shelf.services
    _admit(shelf, task_id, proof)  # Early too, so that a refused file is not stored.
    given = File(name="artifact", content=file.data)
    blob = keep_file(given, RUNTIME, services.blobs, services.redactor).blob
    redacted = blob != hashlib.sha256(file.data).hexdigest()
    size = len(services.blobs.get(blob) if redacted else file.data)
    with shelf.locked():
        entry, shelf, token = _admit(shelf, task_id, proof)
        made = Artifact(
            name=name,
            sha256=blob,
            size=size,
            by=shelf.author,
            time=shelf.now,
            token=token,
            redacted=redacted,
        )
        fields = {"artifacts": (*entry.task.artifacts, made)}
        label = label_after(entry.record.data_class, data_class)
        return shelf.revise(entry, "attached", fields, data_class=label, blobs=[blob])


def detach(shelf: Shelf, task_id: str, artifact: Artifact) -> None:
    """Take an artifact off a task. The revisions before keep it."""
    with shelf.locked():
        check_unfinished(entry := shelf.open(task_id))
        if artifact in (kept := [*entry.task.artifacts]):
            kept.remove(artifact)
            shelf.revise(entry, "detached", {"artifacts": tuple(kept)})


def read(shelf: Shelf, task_id: str, name: str) -> bytes:
    """The bytes of the latest artifact of a name, or of any one by its hash."""
    entry, wanted = shelf.open(task_id, trashed=True), check_artifact_name(shelf, name)
    for artifact in reversed(entry.task.artifacts):
        if wanted in (artifact.name, artifact.sha256):
            return shelf.content(entry.id, artifact)
    names = listed(dict.fromkeys(each.name for each in entry.task.artifacts))
    raise NotFound(
        f"{entry.id} has no artifact {wanted!r}.",
        code="artifact_not_found",
        next_step=f"It has {names or 'none'}.",
    )


def load(
    shelf: Shelf, given: Attachable, name: str | None, data_class: DataClass | None
) -> tuple[Attachment, DataClass | None]:
    """Read what a caller attaches. A file has its class as for a session in the current folder."""
    check_choice("data_class", data_class, DATA_CLASSES)
    if not isinstance(given, Attachment | str | os.PathLike):
        raise InvalidInput(f"Attach a path or an Attachment, not {type(given).__name__}.")
    try:
        (file,) = load_attachments([given], folder := Path.cwd().resolve())
    except InvalidInput as error:
        if error.code == "too_large":
            error.next_step = "Attach a part, or a note that says where it is and gives its hash."
        raise
    if file.path and _class_of(shelf, file.path.resolve(), folder) == "private":
        data_class = "private"
    return Attachment(file.data, file.name if name is None else name), data_class


def _class_of(shelf: Shelf, path: Path, workspace: Path) -> DataClass:
    from stead.projects.registry import Projects

    services = shelf.services
    project = Projects(services.records, services.folder.parent).find(workspace)
    root = project.folder if project else None
    return Rulebook.open(services.packs, root, str(workspace), None).class_of(path)


def _admit(shelf: Shelf, task_id: str, proof: Proof) -> tuple[Entry, Shelf, int | None]:
    held = fence(shelf, entry := shelf.open(task_id), proof)
    check_unfinished(entry)
    if len(entry.task.artifacts) >= MAX_ARTIFACTS:
        raise InvalidInput(f"A task takes at most {MAX_ARTIFACTS} artifacts.", code="too_large")
    if held is None or proof is None:
        return entry, shelf, None
    return entry, shelf.signed(held.by), held.token
