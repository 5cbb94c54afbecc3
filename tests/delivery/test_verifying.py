import hashlib
import json
import random
import zipfile
from pathlib import Path

import pytest

from stead import delivery
from stead.delivery import packing, report
from stead.delivery.unsealing import unseal
from support.kit import raises

REPORT, EVENTS, ARTIFACT = "report.html", "events.jsonl", "artifacts/out/report.md"


@pytest.fixture
def exported(mailed, tmp_path):
    runtime, done = mailed
    return runtime.runs.bundle(done.id).export(tmp_path / "bundle.zip")


def unpack(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def check(files, folder, *, reindex=True):
    """Verify some files. Whoever alters one can put the list of hashes right too."""
    if reindex:
        rest = {name: data for name, data in files.items() if name != "manifest.json"}
        files = rest | {"manifest.json": packing.index_of(rest)}
    with zipfile.ZipFile(folder / "other.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return delivery.verify(folder / "other.zip")


def test_an_export_verifies_and_gives_the_same_bundle(exported, mailed, tmp_path):
    runtime, done = mailed
    found = delivery.verify(exported.path, receipts=[done.receipt])
    assert found.intact
    assert found.digest == exported.digest == hashlib.sha256(exported.path.read_bytes()).hexdigest()
    at_home = runtime.runs.bundle(done.id)
    assert found.bundle.model_dump(exclude={"made"}) == at_home.model_dump(exclude={"made"})
    assert found.blob(at_home.artifacts[0].sha256).decode() == "季度报告\n"
    repacked = check(unpack(exported.path), tmp_path)
    assert repacked.intact
    assert repacked.digest != found.digest
    for change in ({"hash": "0" * 64}, {"seq": 999}, {"stream": "run/other"}):
        other = done.receipt.model_copy(update=change)
        assert not delivery.verify(exported.path, receipts=[other]).intact


def test_any_file_that_is_altered_added_or_removed_is_named(exported, tmp_path):
    files = unpack(exported.path)
    assert set(files) == {"manifest.json", "bundle.json", REPORT, EVENTS, ARTIFACT}
    cases = {
        REPORT: files[REPORT].replace(b"Ada", b"Eve"),
        "bundle.json": files["bundle.json"].replace(b"Ada", b"Eve"),
        ARTIFACT: b"forged",
        "artifacts/extra.exe": b"x",
        f"blobs/{hashlib.sha256(b'x').hexdigest()}": b"x",
    }
    for reindex in (False, True):
        for name, data in cases.items():
            found = check(files | {name: data}, tmp_path, reindex=reindex)
            assert (found.intact, found.bundle) == (False, None)
            assert name in found.problems[0]
        for name in set(files) - {"manifest.json"}:
            rest = {each: data for each, data in files.items() if each != name}
            assert name in check(rest, tmp_path, reindex=reindex).problems[0]


def test_no_event_can_be_altered_blanked_or_dropped(exported, tmp_path):
    files = unpack(exported.path)
    events = [json.loads(line) for line in files[EVENTS].splitlines()]

    def holds(changed):
        lines = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in changed)
        return check(files | {EVENTS: lines.encode()}, tmp_path).intact

    assert holds(events)
    for index, event in enumerate(events):
        changes = [{"actor": "tool"}, {"payload": (event["payload"] or "{}") + " "}]
        changes += [{"payload": None, "salt": None}] if event["payload"] else []
        for variant in ([], *([event | each] for each in changes)):
            assert not holds([*events[:index], *variant, *events[index + 1 :]]), (event, variant)
    for stream in {each["stream"] for each in events}:
        assert not holds([each for each in events if each["stream"] != stream])


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_unfit_archives_are_refused_and_nothing_is_written(exported, tmp_path):
    files, link = unpack(exported.path), zipfile.ZipInfo("artifacts/link")
    link.external_attr = 0o120777 << 16
    cases = [
        ("../escaped", b"x", "cannot name"),
        ("/absolute", b"x", "cannot name"),
        ("a\\b", b"x", "cannot name"),
        (zipfile.ZipInfo(REPORT), b"x", "twice"),
        (link, b"target", "not a plain file"),
        ("blobs/zeros", bytes(5 << 20), "times its size"),
    ]
    for name, data, said in cases:
        assert said in check(files | {name: data}, tmp_path, reindex=False).problems[0]
    assert {each.name for each in tmp_path.iterdir()} == {"bundle.zip", "other.zip", "home", "site"}


def test_random_damage_is_never_a_crash_and_never_another_bundle(exported, tmp_path):
    whole, chance, path = exported.path.read_bytes(), random.Random(6), tmp_path / "damaged.zip"
    genuine = delivery.verify(exported.path).bundle.model_dump()
    for data in (b"", b"text", whole[:-1], whole + b"x", b"x" + whole):
        path.write_bytes(data)
        assert not delivery.verify(path).intact
    for _ in range(150):
        data = bytearray(whole)
        data[chance.choice([chance.randrange(len(data)), -chance.randrange(1, 400)])] ^= 0x55
        path.write_bytes(data)
        found = delivery.verify(path)
        assert found.problems or found.bundle.model_dump() == genuine


def test_a_newer_format_and_a_missing_file_are_errors(tmp_path):
    with raises("bundle_too_new"):
        check({"manifest.json": b'{"stead_bundle": 2}'}, tmp_path, reindex=False)
    with raises("bundle_not_found"):
        delivery.verify(tmp_path / "absent.zip")


def test_an_artifact_that_packs_like_a_bomb_still_verifies(boot, site, tmp_path):
    session = boot(workspace=site).session()
    session.call_sync("write_file", {"path": "a", "content": "0" * 500_000})
    assert delivery.verify(session.bundle().export(tmp_path / "b.zip").path).intact


def test_an_archive_that_was_exported_earlier_still_verifies():
    """If this fails, archives in users' hands would too. Raise the format, and keep reading 1."""
    found = delivery.verify(Path(__file__).with_name("format-1.zip"))
    assert found.problems == ()
    assert (found.bundle.kind, found.bundle.verified) == ("goal", "passed")


def test_an_earlier_archive_verifies_after_the_words_change(monkeypatch):
    monkeypatch.setattr(report, "_PROOF", "Other words.")
    found = delivery.verify(Path(__file__).with_name("format-1.zip"))
    assert found.problems == ()
    assert "Other words." in found.report()


@pytest.mark.parametrize("claim", [{"outcome": "failed"}, {"checks": ()}, {"evidence": ()}])
def test_a_false_claim_fails_even_with_a_rebuilt_cover(exported, tmp_path, claim):
    files = unpack(exported.path)
    sealed, _ = unseal(files[EVENTS])
    genuine = delivery.verify(exported.path)
    forged = packing.pack(sealed, genuine.bundle.model_copy(update={"title": "x"}), genuine.blob)
    assert check(forged, tmp_path).intact
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "render", lambda bundle: "")
        forged = packing.pack(sealed, genuine.bundle.model_copy(update=claim), genuine.blob)
    assert f"about {next(iter(claim))!r}" in check(forged, tmp_path).problems[0]


def test_a_false_size_in_the_manifest_is_named(exported, tmp_path):
    files = unpack(exported.path)
    files["manifest.json"] = files["manifest.json"].replace(b'"size": ', b'"size": 1', 1)
    assert "its size" in check(files, tmp_path, reindex=False).problems[0]
