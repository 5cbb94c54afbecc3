import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stead import Attachment, Runtime, tool
from stead.search import tokens
from stead.testing import ScriptedModel, call
from support import forks
from support.kit import raises

SAID = {
    "chinese": "明天去北京开会",
    "japanese": "東京タワーでコーヒーを飲みます",
    "korean": "내일 서울에서 만나요",
    "thai": "พรุ่งนี้ไปกรุงเทพ",
    "hindi": "मुझे किताब चाहिए",
    "mixed": "用Python3写一个API文档",
    "french": "Le CAFÉ de Zoë à Łódź",
    "german": "Die Straße in İstanbul",
    "greek": "Ο ΔΡΌΜΟΣ",
    "code": 'call read_file("a.txt") OR NOT near the meeting',
}


def agree(_):
    return "Yes."


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    with Runtime(ScriptedModel(agree), home=tmp_path_factory.mktemp("home")) as runtime:
        for name, text in SAID.items():
            runtime.session(name).run_sync(text)
        yield runtime


def found(runtime, query, **options):
    return sorted(hit.session for hit in runtime.search(query, **options))


@pytest.mark.parametrize(
    ("name", "queries"),
    [
        ("chinese", ["北京", "北", "去北京开会", "开会 明天", "北京，开会！"]),
        ("japanese", ["東京", "タワー", "ｺｰﾋｰ", "飲み"]),
        ("korean", ["서울"]),
        ("thai", ["กรุงเทพ"]),
        ("hindi", ["किताब"]),
        ("mixed", ["python3", "api文档", "ＡＰＩ", "写"]),
        ("french", ["cafe", "cafe\u0301", "ZOE lodz"]),
        ("german", ["STRASSE", "istanbul"]),
        ("greek", ["δρομος"]),
        ("code", ["read_file", '"a.txt', "OR NOT", "NEAR(", "meet"]),
        (None, ["京北", "上海", "北京 cafe", "कताब", "コービー", "eeting", "", ' *-" ']),
    ],
)
def test_words_are_found_in_any_script_whatever_their_case_accents_and_width(spoken, name, queries):
    expected = [name] if name else []
    assert {query: found(spoken, query) for query in queries} == dict.fromkeys(queries, expected)


@given(st.text(st.characters() | st.sampled_from("\"'*^:(){}-+\0\ud800北"), max_size=20))
def test_any_query_is_only_words(spoken, query):
    assert {hit.session for hit in spoken.search(query)} <= set(SAID)


@settings(max_examples=150)
@given(st.text(max_size=40))
def test_a_text_has_every_term_that_it_would_ask_for(text):
    terms = set(tokens.terms(text))
    assert set(tokens.query_terms(text)) <= terms
    assert not any(character in term for term in terms for character in ' "*\0')


def test_limits_are_stated(spoken):
    assert len(spoken.search("yes", limit=3)) == 3
    assert spoken.search("".join(map(chr, range(0x4E00, 0x4E00 + 1000)))) == []
    with raises("too_large", "1,000"):
        spoken.search("x" * 1001)
    for bad in ({"query": None}, {"query": "x", "limit": 0}, {"query": "x", "owner": ""}):
        with raises("invalid_input"):
            spoken.search(**bad)


def test_a_hit_says_who_said_what_and_when_and_the_best_comes_first(boot):
    runtime = boot(["A walrus, a true walrus."])
    session = runtime.session("zoo", owner="ana")
    turn = session.run_sync("Filler\nline. " * 500 + "Is it a Wälrus? " + "More. " * 500)
    best, other = runtime.search("walrus")
    assert (best.role, best.excerpt, best.score) == ("assistant", "A walrus, a true walrus.", 1)
    assert (other.session, other.owner, other.turn, other.role) == ("zoo", "ana", turn.id, "user")
    assert (other.excerpt[0], "Wälrus" in other.excerpt, other.excerpt[-1]) == ("…", True, "…")
    assert (len(other.excerpt) <= 202, 0 < other.score < 1) == (True, True)
    assert other.time == runtime.ledger.events(session.id)[1].time


def test_the_excerpt_of_a_long_text_without_spaces_holds_the_match(boot):
    runtime = boot(agree)
    runtime.session().run_sync("今天天气很好。" * 900 + "明天去北京开会。" + "好" * 900)
    assert "北京" in runtime.search("北京")[0].excerpt


def test_only_what_was_said_is_searched(boot):
    look = tool(lambda: "an okapi", name="look")
    runtime = boot([call(look), "A zebra."], tools=[look], instructions="Mind the gnu.")
    session = runtime.session("s", history=[{"role": "assistant", "content": "An ibex."}])
    session.run_sync("A lion?", attachments=[Attachment(b"a tapir")])
    session.compact_sync("An eland.")
    words = ["lion", "zebra", "ibex", "okapi", "gnu", "tapir", "eland"]
    assert [word for word in words if runtime.search(word)] == ["lion", "zebra", "ibex"]


def test_owners_never_see_each_other_s_words(boot):
    runtime = boot(agree)
    for name, owner in [("a", "ana"), ("b", "bo"), ("n", None)]:
        runtime.session(name, owner=owner).run_sync("walrus" if name == "a" else "walrus walrus")
    assert found(runtime, "walrus") == ["a", "b", "n"]
    assert found(runtime, "walrus", owner="ana", limit=1) == ["a"]
    assert found(runtime, "walrus", owner="cy") == []
    assert found(boot(profile="other"), "walrus") == []


def test_renamed_and_archived_sessions_are_found_and_background_ones_are_not(boot):
    runtime = boot(agree)
    for kind in ("user", "background", "system"):
        runtime.session(kind, kind=kind).run_sync("walrus")
    assert found(runtime, "walrus") == ["user"]
    runtime.session("user").rename("zoo")
    runtime.session("zoo").archive()
    assert found(runtime, "walrus") == ["zoo"]


def test_an_edit_replaces_the_words_and_steering_and_rewound_turns_are_found(boot):
    @tool
    def interject() -> None:
        """Have the user speak while the turn runs."""
        session.steer("an okapi")

    runtime = boot([call(interject), "Yes."], tools=[interject])
    session = runtime.session("s")
    turn = session.queue.add("a walrus")
    assert found(runtime, "walrus") == ["s"]
    session.queue.edit(turn.id, "a zebra")
    session.resume_sync()
    session.rewind(turn.id)
    hits = [[hit.turn for hit in runtime.search(word)] for word in ("walrus", "zebra", "okapi")]
    assert hits == [[], [turn.id], [turn.id]]


def test_turns_leave_the_index_alone_and_a_search_catches_up(boot, home):
    runtime, other = boot(agree), boot(agree)
    runtime.session("s").run_sync("walrus one")
    assert not (home / "default" / "indexes").exists()
    assert found(runtime, "walrus") == ["s"]
    other.session("s").run_sync("walrus two")
    other.session("t").run_sync("walrus three")
    assert found(runtime, "walrus") == found(other, "walrus") == ["s", "s", "t"]


@pytest.mark.parametrize("harm", ["delete", "garble", "truncate", "other format"])
def test_a_lost_or_damaged_index_is_rebuilt(boot, home, harm):
    runtime, index = boot(agree), home / "default" / "indexes" / "sessions.db"
    runtime.session("s").run_sync("walrus")
    before = runtime.search("walrus")
    if harm == "delete":
        shutil.rmtree(index.parent)
    elif harm == "other format":
        with closing(sqlite3.connect(index)) as database:
            database.executescript("PRAGMA user_version = 7; DELETE FROM terms")
    else:
        index.write_bytes(index.read_bytes()[:4096] + b"\xa5" * 50_000 * (harm == "garble"))
    assert runtime.search("walrus") == before != []


def test_an_index_that_is_ahead_of_the_database_forgets_what_the_database_has(home, tmp_path):
    def say(text):
        with Runtime(ScriptedModel(agree), home=home) as runtime:
            runtime.session("s").run_sync(text)
            return [hit.excerpt for hit in runtime.search("walrus")]

    say("first")
    shutil.copy(home / "default" / "stead.db", tmp_path / "earlier.db")
    assert say("walrus lost") == ["walrus lost"]
    shutil.copy(tmp_path / "earlier.db", home / "default" / "stead.db")
    assert say("walrus kept") == ["walrus kept"]


def test_processes_that_build_the_index_at_once_all_find_each_message_once(boot, home):
    runtime = boot(agree)
    for _ in range(10):
        runtime.session().run_sync("walrus")
    program = """
import sys, stead, stead.testing
with stead.Runtime(stead.testing.ScriptedModel(), home=sys.argv[1]) as runtime:
    print(flush=True); sys.stdin.read()
    sys.exit(len(runtime.search("walrus")))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [forks.popen([sys.executable, "-c", program, home], **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [10] * 3
