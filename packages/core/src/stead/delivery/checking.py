"""Verifying an exported bundle, with nothing but its file."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from pydantic import PrivateAttr

from stead.delivery import packing, zips
from stead.delivery.claims import claims_of
from stead.delivery.dossier import BundleRendered, Sealed
from stead.delivery.report import render
from stead.delivery.shapes import Bundle
from stead.delivery.summing import sum_up
from stead.delivery.unsealing import unseal
from stead.home import StrPath, resolve_path
from stead.ledger.ledger import Receipt
from stead.ledger.redaction import storable
from stead.limits import check_list
from stead.store.faults import naming_faults
from stead_sdk import NotFound, SteadError
from stead_sdk.data import Data

MAX_PROBLEMS = 20
MAX_INDEX = 16 << 20
MAX_ARCHIVE = zips.MAX_BYTES + (64 << 20)

_FIXED = (packing.INDEX, packing.EVENTS, packing.JSON, packing.REPORT)
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    AssertionError,
    RecursionError,
)
"""What events that no Stead wrote can raise as they are folded, whatever their hashes."""


class BundleCheck(Data):
    """What `verify` found."""

    intact: bool
    """Its parts agree with each other. That says nothing of whether the work succeeded."""
    digest: str
    """The file's SHA-256. Only comparing it exposes an archive that was rebuilt."""
    problems: tuple[str, ...]
    files: int = 0
    streams: int = 0
    events: int = 0
    bundle: Bundle | None = None
    """None unless it is intact."""

    _blobs: Mapping[str, bytes] = PrivateAttr(default_factory=dict)

    def blob(self, blob_id: str) -> bytes:
        """Read an artifact or a long output of an intact archive, by its hash."""
        if blob_id not in self._blobs:
            raise NotFound(f"The bundle has no blob {blob_id!r}.", code="blob_not_found")
        return self._blobs[blob_id]

    def report(self) -> str:
        """Make the HTML report of an intact archive afresh, from its events alone."""
        if self.bundle is None:
            raise NotFound("The archive is not intact, so it has no report.", code="bundle_damaged")
        return render(self.bundle)


def verify(path: StrPath, *, receipts: Iterable[Receipt] = ()) -> BundleCheck:
    """Check an exported bundle. It needs no home, and writes nothing.

    Args:
        path: What `Bundle.export` wrote.
        receipts: Heads that you have from elsewhere, which its chains must pass through.
    """
    source, kept = resolve_path(path, "The bundle"), check_list(receipts, "receipts")
    if not source.is_file():
        message = storable(f"There is no bundle file at {source}.")
        raise NotFound(message, code="bundle_not_found", next_step="Check the path.")
    digest = ""
    try:
        with naming_faults(source), source.open("rb") as file:
            if (size := source.stat().st_size) > MAX_ARCHIVE:
                raise zips.Unfit(f"it is larger than {MAX_ARCHIVE >> 20} MiB")
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            files = zips.read(file, size)
        return _check(files, kept, digest)
    except zips.Unfit as error:
        fault = str(error)
    except (*_MALFORMED, OverflowError) as error:
        fault = f"its contents are malformed ({type(error).__name__})"
    problem = storable(f"It is not an intact bundle: {fault}.")
    return BundleCheck(intact=False, digest=digest, problems=(problem,))


def _check(files: dict[str, bytes], receipts: Sequence[Receipt], digest: str) -> BundleCheck:
    index = _index(files)
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    if problems := tuple(islice(_against_index(index, files, hashes), MAX_PROBLEMS)):
        return BundleCheck(intact=False, digest=digest, problems=problems)
    if packing.EVENTS not in files:
        raise zips.Unfit(f"it has no {packing.EVENTS}")
    sealed, rendered = unseal(files[packing.EVENTS])
    bundle = sum_up(sealed)
    blobs = {hashes[name]: data for name, data in files.items()}
    found = (
        *_against_rendered(rendered, bundle, files, hashes),
        *_against_events(sealed, bundle, files, blobs),
        *_against_receipts(sealed, receipts),
    )
    streams = [*sealed.dossier.entries.values(), sealed.cover]
    check = BundleCheck(
        intact=not found,
        digest=digest,
        problems=found[:MAX_PROBLEMS],
        files=len(files),
        streams=len(streams),
        events=files[packing.EVENTS].count(b"\n"),
        bundle=None if found else bundle,
    )
    check._blobs = {} if found else blobs
    return check


def _index(files: Mapping[str, bytes]) -> packing.Index:
    if len(text := files.get(packing.INDEX, b"{}")) > MAX_INDEX:
        raise zips.Unfit(f"its manifest is larger than {MAX_INDEX >> 20} MiB")
    found = json.loads(text)
    version = found.get("stead_bundle") if isinstance(found, dict) else None
    if type(version) is not int:
        raise zips.Unfit("it has no manifest of a Stead bundle")
    if version > packing.FORMAT:
        raise SteadError(
            f"The bundle has format {version}, and this Stead reads {packing.FORMAT}. "
            "Nothing was verified.",
            code="bundle_too_new",
            next_step="Upgrade Stead.",
        )
    return packing.Index.model_validate(found)


def _against_index(
    index: packing.Index, files: Mapping[str, bytes], hashes: Mapping[str, str]
) -> Iterator[str]:
    for name in sorted({*index.files, *hashes} - {packing.INDEX}):
        if name not in hashes:
            yield f"{name[:200]!r} is missing."
        elif name not in index.files:
            yield f"{name[:200]!r} does not belong in it."
        elif hashes[name] != index.files[name].sha256:
            yield f"{name[:200]!r} does not match its hash."
        elif len(files[name]) != index.files[name].size:
            yield f"{name[:200]!r} does not match its size."


def _against_rendered(
    rendered: BundleRendered, bundle: Bundle, files: Mapping[str, bytes], hashes: Mapping[str, str]
) -> Iterator[str]:
    names = (packing.JSON, packing.REPORT)
    if lost := [n for n in names if n not in hashes or hashes[n] != rendered.files.get(n)]:
        yield from (f"{name!r} is missing, or is not what its event recorded." for name in lost)
        return
    stated = claims_of(json.loads(files[packing.JSON]))
    for name, value in claims_of(json.loads(bundle.model_dump_json())).items():
        if stated[name] != value:
            yield f"{packing.JSON!r} disagrees with the events about {name!r}."


def _against_events(
    sealed: Sealed, bundle: Bundle, files: Mapping[str, bytes], blobs: Mapping[str, bytes]
) -> Iterator[str]:
    named = packing.blob_files(sealed, bundle)
    if lost := [n for n, blob in named.items() if n not in files or files[n] != blobs.get(blob)]:
        yield from (f"{name!r} is missing, or is not what its event recorded." for name in lost)
        return
    for name in sorted(files.keys() - {*named, *_FIXED}):
        yield f"{name[:200]!r} does not belong in it."
    latest = {(each.session, each.action): each.seq for each in bundle.evidence}
    for each in bundle.artifacts:
        known = 0 < each.seq <= latest.get((each.session, each.action), 0)
        if not known and each.session not in sealed.dossier.erased:
            yield f"No action in it made {each.path[:200]!r}."


def _against_receipts(sealed: Sealed, receipts: Sequence[Receipt]) -> Iterator[str]:
    for receipt in receipts:
        entries = sealed.dossier.entries.get(receipt.stream, [])
        if not 0 < receipt.seq <= len(entries):
            yield f"It does not hold event {receipt.seq} of {receipt.stream}, as a receipt says."
        elif entries[receipt.seq - 1].hash.hex() != receipt.hash:
            yield f"Event {receipt.seq} of {receipt.stream} is not the one that its receipt names."
