"""What the index stores, and how it lives through lost files and other processes."""

import random
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stead_memory.recall import Index, writer
from support import forks
from support.kit import open_files, raises
from support.recall_kit import Hashed, chat, keys, note, search


@pytest.fixture
def files(tmp_path):
    return {name: tmp_path / "my indexes?" / f"{name}.db" for name in ("a", "b")}


@pytest.fixture
def index(files):
    with closing(Index(files, Hashed())) as index:
        yield index


def test_reading_an_empty_index_makes_no_file(index, tmp_path):
    assert (index.marks("a"), index.get(["x"]), index.embed(), keys(index, "x")) == ({}, {}, 0, [])
    assert list(tmp_path.iterdir()) == []


def test_a_document_comes_back_as_it_was_put(index):
    odd = "a\0b \udc80 \ud83d\ude00 北京\r\n"
    time = datetime(2026, 5, 1, 23, 30, tzinfo=timezone(timedelta(hours=-7)))
    named = dict.fromkeys(("title", "thread", "author", "owner", "shelf"), odd)
    listed = dict.fromkeys(("aliases", "names", "links"), (odd,))
    document = note(odd, odd, time=time, private=True, extra={"n": [1, odd]}, **named, **listed)
    index.update("a", put=[document], marks={odd: odd})
    assert index.embed() == 0
    assert index.get([odd, "other"]) == {odd: document}
    assert index.marks("a") == {odd: odd}
    [match] = search(index, "北京", owner=odd, shelves=[odd]).matches
    assert (match.document, match.passage) == (document, odd)


def test_a_text_past_the_limit_or_a_naive_time_is_refused():
    with raises("invalid_input", "1,000,000"):
        note("k", "x" * 1_000_001)
    with raises("invalid_input", "time zone"):
        note("k", "x", time=datetime(2026, 1, 1))  # noqa: DTZ001


def test_put_replaces_and_removal_goes_by_key_or_thread(index):
    index.update("a", put=[note("n", "apples"), note("m", "pears"), *chat("t", "plums", "figs")])
    assert keys(index, "apples") == ["n"]
    index.update("a", put=[note("n", "cherries")], remove=["m", "absent"], remove_threads=["t"])
    assert keys(index, "apples pears plums figs") == []
    assert keys(index, "cherries") == ["n"]


def test_a_failed_update_changes_nothing(index):
    index.update("a", put=[note("n", "apples")], marks={"at": "1"})
    with pytest.raises(TypeError):
        index.update("a", remove=["n"], put=[note("m", "x", extra={"f": print})], marks={"at": "2"})
    assert (keys(index, "apples"), index.marks("a")) == (["n"], {"at": "1"})


def test_none_removes_a_mark_and_clear_empties_one_segment(index):
    index.update("a", put=[note("n", "apples")], marks={"x": "1", "y": "2"})
    index.update("b", put=[note("m", "apples")])
    index.update("a", marks={"x": None})
    assert index.marks("a") == {"y": "2"}
    index.clear("a")
    assert (index.marks("a"), keys(index, "apples")) == ({}, ["m"])


def make_older(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 1")


LOSSES = {
    "deleted": lambda path: path.unlink(),
    "garbage": lambda path: path.write_bytes(b"not a database" * 999),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:9000]),
    "emptied": lambda path: path.write_bytes(b""),
    "older": make_older,
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("lost", "kept"), ["ab", "ba"])
def test_a_lost_segment_starts_empty_and_the_other_stays(index, files, loss, lost, kept):
    index.update(lost, put=[note("old", "apples")], marks={"at": "1"})
    index.update(kept, put=[note("kept", "apples")])
    index.embed()
    assert len(keys(index, "apples")) == 2
    LOSSES[loss](files[lost])
    assert (keys(index, "apples"), index.marks(lost)) == (["kept"], {})
    index.update(lost, put=[note("new", "pears")], marks={"at": "2"})
    assert (index.embed(), keys(index, "pears"), index.marks(lost)) == (0, ["new"], {"at": "2"})


def test_changed_bytes_never_raise_nor_cost_another_segment(files):
    index, chance = Index(files, Hashed(width=16)), random.Random(0)
    texts = [f"apples and pears {number}?" for number in range(30)]
    index.update("a", put=chat("t", *texts, links=("x",), time=datetime.now(UTC)), marks={"a": "1"})
    index.update("b", put=[note("kept", "apples")])
    index.embed()
    whole = files["a"].read_bytes()
    used = [at for at, byte in enumerate(whole) if byte and at > 100]
    for _ in range(150):
        changed = bytearray(whole)
        for at in chance.sample(used, 3):
            changed[at] = chance.randrange(256)
        files["a"].write_bytes(changed)
        index = Index(files, Hashed(width=16))
        assert "kept" in keys(index, "apples in May", limit=40)
        assert "kept" in index.get(["t3", "kept"])


def test_a_file_made_anew_with_the_same_ids_is_noticed(index, files):
    index.update("a", put=[note("old", "apples")])
    index.embed()
    assert keys(index, "apples") == ["old"]
    other = Index(files, Hashed())
    other.clear("a")
    other.update("a", put=[note("new", "pears")])
    other.embed()
    assert (keys(index, "apples"), keys(index, "pears")) == ([], ["new"])


def test_marks_do_not_vouch_for_documents_that_were_lost(index, files):
    index.update("a", put=[note("1", "apples")], marks={"at": "1"})
    assert index.marks("a") == {"at": "1"}
    files["a"].unlink()
    index.update("a", put=[note("2", "pears")], marks={"at": "2"})
    assert index.marks("a") == {}


def test_between_calls_only_the_segments_are_there_and_none_is_open(index, files):
    index.update("a", put=[note("n", "apples")])
    index.embed()
    assert keys(index, "apples") == ["n"]
    assert list(files["a"].parent.iterdir()) == [files["a"]]
    if sys.platform == "linux":
        assert files["a"].stat().st_mode & 0o777 == 0o600
        assert files["a"].resolve() not in open_files()


@pytest.mark.parametrize("seed", range(4))
def test_a_cache_that_followed_changes_agrees_with_a_fresh_one(files, seed, monkeypatch):
    monkeypatch.setattr(writer, "KEPT_GONE", 3)
    chance, fruit = random.Random(seed), ["apple", "pear", "plum", "fig?", "lime", "Ann"]
    follower, changer = Index(files, Hashed()), Index(files, Hashed())

    def document(key):
        text = " ".join(chance.choices(fruit, k=chance.choice([2, 5, 300])))
        time = chance.choice([None, datetime(2026, 5, chance.randint(1, 3), tzinfo=UTC)])
        fields = {"thread": [None, "t", "u"], "author": ["Ann", "Bo"], "shelf": ["notes", "x"]}
        return note(key, text, time=time, **{k: chance.choice(v) for k, v in fields.items()})

    for _ in range(25):
        some = [str(key) for key in chance.sample(range(12), 5)]
        threads = ["t"] if chance.random() < 0.1 else []
        changer.update("a", put=map(document, some[:3]), remove=some[3:], remove_threads=threads)
        changer.embed(seconds=chance.choice([0, None]))
        query, shelves = "Did Ann have a pear on 2 May?", chance.choice([["notes"], ["notes", "x"]])
        followed, fresh = (
            {m.document.key: m.score for m in search(one, query, shelves=shelves, limit=20).matches}
            for one in (follower, Index(files, Hashed()))
        )
        assert followed == pytest.approx(fresh, abs=1e-3)


WRITER = """
import sys
from pathlib import Path
from stead_memory.recall import Document, Index
index = Index({"a": Path(sys.argv[1])}, None)
for number in range(20):
    index.update("a", put=[Document(key=f"{sys.argv[2]}{number}", text="apples", shelf="notes")])
"""


def test_processes_and_threads_write_and_search_at_once(index, files):
    children = [forks.popen([sys.executable, "-c", WRITER, files["a"], key]) for key in "pq"]

    def work(number):
        index.update("ab"[number % 2], put=[note(f"thread{number}", "apples")])
        index.embed()
        return f"thread{number}" in keys(index, "apples", limit=100)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40)))
    assert [child.wait() for child in children] == [0, 0]
    assert len(keys(index, "apples", limit=100)) == 80


def test_any_query_is_safe(index):
    index.update("a", put=[note("n", "apples NEAR pears", title="x"), *chat("t", "北京?", "yes")])
    index.embed()
    syntax = [
        '"',
        "NEAR(",
        "AND",
        "*",
        "^",
        ":",
        "\0",
        "\ud800",
        "'",
        "31 February ",
        "0月0日",
        "ß",
    ]

    @settings(max_examples=60)
    @given(st.lists(st.sampled_from(syntax) | st.text(max_size=8), max_size=8).map("".join))
    def check(query):
        assert all(0 <= match.relevance <= 1 for match in search(index, query, query).matches)
        assert keys(index, f"apples {query}")[0] == "n"
        index.alike(query, owner=None, shelves=["notes"], limit=3)

    check()
    assert keys(index, "") == keys(index, " ") == keys(index) == keys(index, "x", limit=0) == []
    for filler in "a" * 10_000, "字" * 10_000, "1 May " * 2000, " ".join(map(str, range(9000))):
        assert keys(index, f"{filler} apples")[0] == "n"


def test_alike_finds_a_chinese_twin_without_the_model(files):
    index = Index(files, embedder := Hashed())
    texts = ["明天去上海开会", "我的猫叫团子", "明天去超市买菜"]
    index.update("a", put=[note(text, text) for text in texts])
    index.update("a", put=[note("hidden", "明天去北京开会", owner="other")])
    found = index.alike("明天去北京开会", owner=None, shelves=["notes"], limit=1)
    assert ([document.key for document in found], embedder.calls) == (["明天去上海开会"], 0)
