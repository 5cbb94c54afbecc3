"""The files of an export. Its events hold the hash of each of the others."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping

from stead.custody.archive import Member
from stead.custody.export import as_line, plain_event
from stead.delivery.dossier import COVER, BundleRendered, Sealed
from stead.delivery.report import render
from stead.delivery.shapes import Bundle
from stead.graphs.facts import ArtifactRecorded
from stead.ledger.journal import seal_fact
from stead.store.protocol import Entry, Head
from stead_sdk.data import Data

FORMAT = 1
"""It must rise if the same events give other file names or claims. Words may change freely."""

INDEX, EVENTS, JSON, REPORT = "manifest.json", "events.jsonl", "bundle.json", "report.html"


class Index(Data):
    """An archive's format, and every other file in it."""

    stead_bundle: int = FORMAT
    files: dict[str, Member]


def pack(sealed: Sealed, bundle: Bundle, read: Callable[[str], bytes]) -> dict[str, bytes]:
    """Make every file, by name. `read` gives a blob's bytes."""
    files = {
        REPORT: render(bundle).encode(),
        JSON: bundle.model_dump_json(indent=1).encode() + b"\n",
    }
    rendered = BundleRendered(files={n: hashlib.sha256(d).hexdigest() for n, d in files.items()})
    head = Head(sealed.cover[-1].seq, sealed.cover[-1].hash)
    entries = (*_entries(sealed), seal_fact(COVER, head, rendered, bundle.made))
    files[EVENTS] = "".join(as_line(plain_event(each)) for each in entries).encode()
    files |= {name: read(blob) for name, blob in blob_files(sealed, bundle).items()}
    return {INDEX: index_of(files)} | files


def blob_files(sealed: Sealed, bundle: Bundle) -> dict[str, str]:
    """The blob that belongs under each name. Those of an earlier manifest stay at home."""
    named = {each.file: str(each.sha256) for each in bundle.artifacts if each.file}
    carried = (e for e in _entries(sealed) if e.payload and e.type != ArtifactRecorded.TYPE)
    blobs = {blob for entry in carried for blob in entry.blobs.split()} - set(named.values())
    blobs |= {each.blob for each in bundle.evidence if each.blob}
    return named | {f"blobs/{blob}": blob for blob in sorted(blobs)}


def index_of(files: Mapping[str, bytes]) -> bytes:
    """List some files with their hashes."""
    members = {
        name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in sorted(files.items())
    }
    return json.dumps({"stead_bundle": FORMAT, "files": members}, indent=1).encode() + b"\n"


def _entries(sealed: Sealed) -> Iterator[Entry]:
    for entries in sealed.dossier.entries.values():
        yield from entries
    yield from sealed.cover
