"""From an archive's events back to a dossier, with every chain checked on the way."""

import io
import json

from stead.delivery.dossier import (
    ABRIDGED,
    COVER,
    BundleMade,
    BundleRendered,
    Dossier,
    Sealed,
    decode,
    key_of,
)
from stead.delivery.zips import Unfit
from stead.graphs.facts import ArtifactRecorded, ArtifactsMissed
from stead.ledger import chain
from stead.ledger.facts import Erased, by_type
from stead.store.protocol import Entry, Head
from stead_sdk import SteadError

_COVER_FACTS = by_type(ArtifactRecorded, ArtifactsMissed, BundleMade, BundleRendered)


def unseal(lines: bytes) -> tuple[Sealed, BundleRendered]:
    """Read `events.jsonl`, or raise `Unfit`."""
    streams: dict[str, list[Entry]] = {}
    for line in io.BytesIO(lines):
        entry = _entry(line)
        streams.setdefault(entry.stream, []).append(entry)
    for entries in streams.values():
        _check_chain(entries)
    if len(cover := streams.pop(COVER, [])) < 2:
        raise Unfit("its cover is missing")
    try:
        *collected, made, rendered = (
            decode(_COVER_FACTS, each, each.payload or b"") for each in cover
        )
        if not isinstance(made, BundleMade) or not isinstance(rendered, BundleRendered):
            raise Unfit("its cover is cut short")
        dossier = _fold(made, streams)
    except SteadError as error:
        raise Unfit(error.message.rstrip(".")) from error
    manifest = [each for each in collected if isinstance(each, ArtifactRecorded | ArtifactsMissed)]
    return Sealed(dossier, cover[:-1], made, manifest), rendered


def _fold(made: BundleMade, streams: dict[str, list[Entry]]) -> Dossier:
    ends = {(name, each[-1].seq, each[-1].hash.hex()) for name, each in streams.items()}
    if differing := sorted(ends ^ {(each.stream, each.seq, each.hash) for each in made.heads}):
        raise Unfit(f"{differing[0][0][:200]} does not end where the bundle's receipt says")
    dossier = Dossier(made.subject, abridged=dict(made.abridged))
    for stream, entries in streams.items():
        dossier.add(stream, entries)
    named = {made.subject, *(each for run in dossier.runs.values() for each in run.sessions)}
    if absent := sorted(named - streams.keys()):
        raise Unfit(f"the events of {absent[0][:200]} are missing")
    return dossier


def _check_chain(entries: list[Entry]) -> None:
    head, erased = Head(), entries[-1].type == Erased.TYPE and entries[-1].payload is not None
    for entry in entries:
        excused = entry.payload is not None or erased or entry.type in ABRIDGED
        if fault := chain.find_fault(entry, head) or (
            None if excused else "its payload is missing"
        ):
            name = key_of(entry._replace(seq=head.seq + 1))[:200]
            raise Unfit(f"event {name} cannot be trusted, as {fault}")
        head = Head(entry.seq, entry.hash)


def _entry(line: bytes) -> Entry:
    fields = json.loads(line)
    for name in ("digest", "hash", "salt"):
        fields[name] = None if fields[name] is None else bytes.fromhex(fields[name])
    fields["payload"] = None if fields["payload"] is None else fields["payload"].encode()
    return Entry(**fields)
