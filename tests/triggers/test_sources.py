"""Plugins' triggers, and through them what every event goes through."""

import anyio
import pytest

from stead import Conflict, InvalidInput, NotFound, Plugin, ToolError, tool
from stead.daemon import Daemon
from stead_sdk import Happening, Polled
from stead_studio.workflows import InvalidWorkflow
from stead_studio.workflows.triggers import admission, rounds
from support.triggers import Post

MAIL = {"source": "mail"}


@pytest.fixture
def post():
    return Post("old")


@pytest.fixture
def desk(open_desk, post):
    return open_desk(post)


def arrive(desk, post, *letters):
    post.add(*letters)
    desk.look()


def test_a_first_look_only_sets_a_baseline_and_the_cursor_outlives_a_restart(desk, post, open_desk):
    desk.save(MAIL)
    assert desk.status().status == "new"
    desk.look()
    assert (desk.fates(), desk.status().status) == (["baseline"], "active")
    (again := open_desk(later := Post("old", "new"))).look()
    assert later.cursors == ["1"]
    assert again.inputs() == [{"subject": "new"}]


def test_a_long_past_is_all_baseline(desk, post, monkeypatch):
    post.add(*map(str, range(1002)))
    desk.save(MAIL)
    desk.look()
    desk.look()
    arrive(desk, post, "new")
    assert [e.id for e in desk.triggers.events("w", fate="started")] == ["new"]
    assert [e.number for e in desk.triggers.events("w", before=3)] == [2, 1]


def test_a_past_that_comes_in_small_pages_is_all_baseline_and_is_read_without_a_wait(desk, post):
    def page(cursor):
        end = min((start := int(cursor or 0)) + 2, len(post.letters))
        more = end < len(post.letters)
        return Polled(happenings=post.letters[start:end], cursor=str(end), more=more)

    post.poll = page
    post.add(*"abcd")
    desk.save(MAIL)
    for _ in range(4):
        Daemon(desk.runtime).run_sync(once=True)
    assert (post.cursors, desk.fates()) == ([None, "2", "4"], ["baseline"] * 5)
    arrive(desk, post, "new")
    assert desk.inputs() == [{"subject": "new"}]


def test_an_edit_to_how_events_are_handled_loses_none_and_counts_at_once(desk, post):
    desk.save(MAIL | {"poll": "12h"})
    desk.look()
    post.add("meanwhile", "spam")
    limits = {"poll": 5, "budget": {"steps": 3}, "max_per_hour": 9, "max_unfinished": 9}
    desk.save(MAIL | limits | {"when": "event.subject != 'spam'"})
    Daemon(desk.runtime).run_sync(once=True)
    assert desk.fates() == ["baseline", "started", "filtered"]


def test_an_event_is_not_handled_by_keys_that_were_edited_during_its_poll(desk, post):
    desk.save(MAIL)
    desk.look()
    poll = post.poll
    post.poll = lambda cursor: desk.save(MAIL | {"data_class": "private"}) and poll(cursor)
    arrive(desk, post, "new")
    post.poll = poll
    desk.look()
    assert [(e.id, e.data_class) for e in desk.events()[1:]] == [("new", "private")]


@pytest.mark.parametrize("how", ["changed", "disabled", "removed", "paused", "dropped"])
def test_it_sets_a_new_baseline_even_if_no_look_saw_it(desk, post, how):
    saved = desk.save(MAIL)
    desk.look()
    post.add("meanwhile")
    if how == "removed":
        gone = desk.workflows.remove("w", revision=saved.revision)
        desk.workflows.restore("w", revision=gone.revision)
    elif how == "paused":
        desk.triggers.pause("w")
        desk.triggers.resume("w")
    else:
        desk.save(*[MAIL] * (how != "dropped"), enabled=how != "disabled")
        desk.save({"source": "post.mail"} if how == "changed" else MAIL)
    desk.look()
    arrive(desk, post, "after")
    assert desk.inputs() == [{"subject": "after"}]


def test_an_edit_elsewhere_loses_no_event_and_the_run_has_the_new_revision(desk, post):
    desk.save(MAIL)
    desk.look()
    post.add("meanwhile")
    desk.save(MAIL, description="Edited")
    desk.look()
    assert [run.revision for run in desk.runtime.runs.list()] == [2]


@pytest.mark.parametrize("how", ["disabled", "removed", "paused"])
def test_it_stops_even_in_the_middle_of_a_poll(desk, post, how):
    desk.save(MAIL)
    desk.look()
    stop = {
        "disabled": lambda: desk.save(MAIL, enabled=False),
        "removed": lambda: desk.workflows.remove("w", revision=1),
        "paused": lambda: desk.triggers.pause("w"),
    }[how]
    post.poll = lambda cursor: stop() and Polled(happenings=[Happening(id="late", data={})])
    desk.look()
    desk.look()
    assert (desk.fates(), len(post.cursors)) == (["baseline"], 2)


def test_an_idle_look_writes_nothing_however_the_source_repeats_itself(desk, post, clock):
    desk.save(MAIL)
    post.poll = lambda cursor: Polled(happenings=post.letters, cursor=clock.now().isoformat())
    desk.look()
    arrive(desk, post, "new")
    desk.look()
    before = desk.heads()
    for _ in range(5):
        clock.advance(600)
        desk.look()
    assert desk.heads() == before
    assert desk.fates() == ["baseline", "duplicate", "started", "duplicate"]
    assert len({*post.cursors[-5:]}) == 5
    clock.advance(6 * 3600)
    desk.look()
    assert desk.heads() != before


def test_each_event_keeps_its_fate_and_the_reason(desk, post):
    schema = {"type": "object", "properties": {"title": {"maxLength": 4}}, "required": ["title"]}
    mapping = {"title": "${{ event.subject }}"}
    desk.save(MAIL | {"when": "event.subject != 'spam'", "input": mapping}, input=schema)
    desk.look()
    post.letters.append(Happening(id="odd", data={}))
    arrive(desk, post, "spam", "too long", "fine", "fine!", "${{")
    _, odd, spam, long, *_ = desk.events()
    assert [e.fate for e in (odd, spam, long)] == ["rejected", "filtered", "rejected"]
    assert "subject" in odd.why
    assert "title: 'too long' is too long" in long.why
    assert desk.inputs() == [{"title": "fine"}, {"title": "${{"}]

    desk.save(MAIL | {"input": mapping}, input={"type": "object", "properties": {"title": {}}})
    retried = desk.triggers.retry("w", event=long.number)
    assert desk.runtime.runs.get(retried.run).input == {"title": "too long"}
    assert desk.triggers.retry("w", event=long.number) == retried
    with pytest.raises(Conflict, match="has no data"):
        desk.triggers.retry("w", event=1)


def test_event_data_is_untrusted_and_redacted(open_desk, post):
    desk = open_desk(post, script=["Read."], secrets={"PIN": "s3cr3t-value"})
    desk.save(MAIL, nodes={"read": {"agent": "Read ${{ input.subject }}"}})
    desk.look()
    arrive(desk, post, "s3cr3t-value")
    desk.work()
    event = desk.events()[-1]
    assert (event.id, event.data) == ("[REDACTED:PIN]", {"subject": "[REDACTED:PIN]"})
    assert desk.runtime.runs._journal(event.run).state.opened.untrusted == "input"


@pytest.mark.parametrize("by", ["happening", "trigger", "reading"])
def test_private_events_start_private_runs(desk, post, by):
    desk.save(MAIL | {"data_class": "private" if by == "trigger" else "public"})
    desk.look()
    if by == "reading":
        records, plain = desk.runtime._backstage.services.records, post.poll
        records.write("diary", "today", {}, revision=0, data_class="private")
        post.poll = lambda cursor: records.get("diary", "today") and plain(cursor)
    post.add("new", data_class="private" if by == "happening" else None)
    desk.look()
    event = desk.events()[-1]
    assert event.data_class == desk.runtime.runs.get(event.run).data_class == "private"


@pytest.mark.parametrize(
    ("own", "workflows", "expected"),
    [
        (None, None, {"steps": 200, "tokens": 1_000_000}),
        (None, {"steps": 3}, {"steps": 3, "tokens": 1_000_000}),
        ({"cost": 0.5}, {"steps": 3}, {"cost": 0.5, "steps": 3}),
    ],
)
def test_a_run_always_has_a_spending_cap(desk, post, own, workflows, expected):
    desk.save(MAIL | {"budget": own}, budget=workflows)
    desk.look()
    arrive(desk, post, "new")
    budget = desk.runtime.runs.get(desk.events()[-1].run).budget
    assert budget.model_dump(exclude_none=True) == expected


def test_a_flood_is_capped_and_then_left_at_its_source(desk, post, clock, monkeypatch):
    monkeypatch.setattr(admission, "MAX_UNSTARTED", 2)
    desk.save(MAIL | {"max_per_hour": 2, "max_unfinished": 3})
    desk.look()
    arrive(desk, post, *"abcdef")
    desk.look()
    assert desk.fates()[1:] == ["started", "started", "limited", "limited"]
    for _ in range(4):
        clock.advance(3600)
        desk.look()
    fresh = {e.id: e.why for e in desk.events()[1:] if e.fate != "duplicate"}
    assert [*fresh] == [*"abcdef"]
    assert (fresh["e"], "max_unfinished" in fresh["f"]) == (None, True)
    assert desk.triggers.retry("w", event=4).fate == "started"


def test_failing_runs_stop_a_trigger_and_nothing_is_lost(open_desk, post):
    @tool(effect="read")
    def take(subject: str) -> str:
        """Take a letter."""
        if subject != "good":
            raise ToolError("No.")
        return subject

    desk = open_desk(post, tools=[take])
    desk.save(MAIL, nodes={"n": {"tool": "take", "arguments": {"subject": "${{ input.subject }}"}}})
    desk.look()
    for letter in ["a", "good", *"bcdefg"]:
        arrive(desk, post, letter)
        desk.work()
        desk.runtime._backstage.services.clock.advance(1)
    assert desk.fates()[1:] == ["started"] * 7 + ["limited"]
    assert (desk.status().status, desk.status().error.code) == ("stopped", "trigger_stopped")
    post.add("h")
    desk.triggers.resume("w")
    desk.look()
    assert desk.inputs()[-1] == {"subject": "h"}


@pytest.mark.anyio
async def test_a_slow_source_holds_up_no_other(open_desk, post, clock, monkeypatch):
    class Slow(Plugin):
        name = "slow"

        def setup(self, host):
            host.add_trigger("news", self.poll)

        async def poll(self, cursor):
            asked.append(cursor)
            await anyio.sleep_forever()

    monkeypatch.setattr(rounds, "TICK", 0.01)
    monkeypatch.setattr("stead.plugins.extensions.SECONDS", 600)
    asked, desk = [], open_desk(post, Slow())
    triggers = [MAIL | {"poll": 1}, {"source": "slow.news", "poll": 1}]
    await desk.workflows.save({"name": "w", "nodes": {"n": {"value": 1}}, "triggers": triggers})
    with anyio.fail_after(60):
        async with anyio.create_task_group() as group:
            group.start_soon((daemon := Daemon(desk.runtime)).run)
            while len(post.cursors) < 3 or not asked:
                clock.advance(1)
                await anyio.sleep(0.01)
            daemon.stop()
    assert asked == [None]


@pytest.mark.anyio
async def test_a_failing_source_backs_off_shows_its_error_and_recovers(desk, post, clock):
    document = {"name": "w", "nodes": {"n": {"value": 1}}, "triggers": [MAIL | {"poll": 10}]}
    await desk.workflows.save(document)
    healthy, post.poll = post.poll, lambda cursor: {}[f"try {len(post.cursors)}"]
    await desk.triggers._duty("source")
    before, tried = desk.heads(), []
    for second in range(10, 200, 10):
        clock.advance(10)
        await desk.triggers._duty("source")
        tried += [second] * (len(post.cursors) > len(tried) + 1)
    assert (tried, desk.heads()) == ([20, 60, 140], before)
    assert desk.status().status == "failing"
    assert "KeyError('try 1')" in desk.status().error.message
    post.poll = healthy
    await desk.triggers.look()
    assert (desk.status().status, desk.status().error) == ("active", None)


def test_a_source_that_nothing_provides_is_saved_and_says_so(open_desk):
    class Chat(Plugin):
        name = "chat"

        def setup(self, host):
            said = Polled(happenings=[Happening(id="1", data={"text": "Hi"})])
            receive = lambda cursor: said if cursor else Polled(cursor="0")  # noqa: E731
            host.add_channel("mail", send=lambda to, text: "sent", receive=receive)

    desk = open_desk(Post(), Chat())
    names = "reminder", "calendar", "device", "hue.motion", "mail", "post"
    desk.save(*({"source": name} for name in names), {"id": "said", "source": "chat.mail"})
    desk.look()
    desk.look()
    *lacking, mail, post, said = desk.triggers.list()
    assert {(e.status, e.error.code) for e in lacking} == {("unavailable", "source_not_found")}
    assert lacking[0].error.message == "No installed plugin provides the source reminder."
    assert mail.error.message == "The source mail could be chat.mail or post.mail."
    assert (post.about, said.status, desk.fates("said")) == ("post.mail", "active", ["started"])


def test_owners_keep_their_triggers_apart(desk, post):
    desk.save(MAIL, owner="ann")
    desk.look()
    arrive(desk, post, "new")
    assert [run.owner for run in desk.runtime.runs.list()] == ["ann"]
    assert (desk.triggers.list(), len(desk.triggers.events("w", owner="ann"))) == ([], 2)
    with pytest.raises(NotFound):
        desk.triggers.events("w", owner="bob")


@pytest.mark.parametrize(
    ("short", "meant"),
    [
        ({"cron": "@daily"}, "schedule: {cron:"),
        ({"schedule": "@daily"}, "schedule: {cron:"),
        ({"files": ["*"]}, "files: {paths:"),
        ("mail", "source: mail"),
    ],
)
def test_a_short_form_is_answered_with_the_right_one(desk, short, meant):
    with pytest.raises(InvalidWorkflow) as caught:
        desk.save(short)
    assert f"Write it as `- {meant}" in caught.value.message


def test_faults_in_a_trigger_are_found_at_their_lines(desk):
    faulty = {
        "{when: 'true'}": "one of schedule, files",
        "{id: a, schedule: {cron: '61 * * * *'}}": "cannot be a schedule",
        "{id: b, schedule: {cron: '@daily', tz: Berlin}}": "Europe/Berlin",
        "{id: c, files: {paths: ['../*']}}": "out of the workspace",
        "{id: d, files: {paths: ['*.{a,b}']}}": "braces",
        "{id: e, webhook: {}, poll: 5}": "not polled",
        "{id: e, source: mail}": "Two triggers",
        "{id: f, source: mail, when: 'nodes.a'}": "no variable nodes",
        "{id: g, source: mail, input: {a: '${{ 1 + }}'}}": "1 +",
    }
    text = "name: w\nnodes: {n: {value: 1}}\ntriggers:\n" + "".join(f"- {e}\n" for e in faulty)
    with pytest.raises(InvalidWorkflow) as caught:
        desk.workflows.save_sync(text)
    said = {fault.line: fault.message for fault in caught.value.faults}
    for line, words in enumerate(faulty.values(), 4):
        assert words in said[line]
    desk.save(MAIL, {"webhook": {}})
    with pytest.raises(NotFound, match="several triggers"):
        desk.triggers.pause("w")
    with pytest.raises(InvalidInput, match="not a webhook"):
        desk.triggers.make_secret("w", "mail")
