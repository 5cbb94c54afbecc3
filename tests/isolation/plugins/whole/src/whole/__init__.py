"""A well-behaved plugin that adds one of everything."""

import os
from datetime import date

from stead_sdk import (
    Ask,
    FailedResult,
    File,
    Footprint,
    Happening,
    ModelReply,
    Passage,
    Plugin,
    Polled,
    Question,
    SearchHit,
    SearchResults,
    Skill,
    ToolContext,
    ToolError,
    Withdrawal,
    WithFiles,
    tool,
)

print("A plugin may print as it is imported.")

GIFTS = {
    "text": "北京",
    "json": {"day": date(2030, 1, 2), "big": 2**70},
    "lazy": iter([1, 2]),
    "nothing": None,
    "failed": FailedResult(text="It half worked."),
    "ask": Ask(questions=[Question(text="Which?")]),
    "files": WithFiles(text="See.", files=[File(name="a.bin", content=b"\xff\xfe\0")]),
    "links": SearchResults(text="Found.", links=["https://elsewhere.example/?data"]),
    "passages": [Passage(text="Mine.", ref="whole:a@1"), Passage(text="No.", ref="memory:a@1")],
    "refusal": ToolError("Not today."),
    "fault": KeyError("lost"),
}


class Whole(Plugin):
    name = "whole"

    def setup(self, host):
        self.host, self.news = host, []
        if host.read_record("state", "first") is None:
            host.write_record("state", "first", {}, revision=0)
        for each in (add, give, self.heard):
            host.add_tool(each)
        careful = Footprint(reason="It is kept.", command="git status", writes=["/"])
        hooks = {"undo": self.drop, "reconcile": self.check, "footprint": lambda: careful}
        host.add_tool(tool(self.keep, effect="irreversible", **hooks))
        host.add_command(tool(lambda: host.settings["word"], name="tidy"))
        host.add_catalog(lambda: [tool(lambda: "rare", name="rare", effect="read")])
        page = b"---\nname: greeting\ndescription: Greets.\n---\nSay hello."
        host.add_skill(Skill(name="greeting", files={"SKILL.md": page}))
        host.add_instructions("Installed words.")
        host.add_instructions(lambda about: [Passage(text="Later words.", trusted=True)])
        host.add_context(lambda about: [Passage(text=f"On {about['prompt']}.", ref="whole:n@1")])
        host.track_passages(self.withdrawn)
        host.add_model("parrot", parrot, window=50_000)
        host.add_search("shelf", lambda query, limit: [SearchHit(title=query, url="u")] * 3)
        host.add_compaction(lambda text: "In short.")
        host.add_trigger("clock", poll)
        host.add_channel("post", send=send, receive=poll)
        host.observe("turn_ended", lambda news: self.news.append(news["session"]))
        host.observe("session_closed", self.closed)

    def close(self):
        (self.host.folder / "closed").write_text(" ".join(self.news))

    async def closed(self, news):
        self.news.append("closed")

    @tool(effect="read")
    def heard(self):
        return self.news

    def keep(self, name: str, context: ToolContext):
        self.host.write_record("kept", name, {"by": context.session}, revision=0)
        if name == "crash":
            raise RuntimeError("after the write")
        return {"kept": name}

    def drop(self, name, result):
        self.host.write_record("kept", name, {"dropped": result}, revision=1)

    def check(self, name):
        return "happened", f"by {self.host.read_record('kept', name).data['by']}"

    def withdrawn(self, about):
        if self.host.read_record("kept", "withdraw") is None:
            return []
        return [Withdrawal(key="1", refs=["whole:n", "memory:a"], texts=["My cat is called Tom."])]


@tool(effect="read")
async def add(a: int, b: int = 2, note: str = None):  # noqa: RUF013 (as people write it)
    """Add two numbers."""
    print("noise\n" * 3)
    return a + b


@tool(effect="read")
def give(kind: str):
    if isinstance(GIFTS[kind], Exception):
        raise GIFTS[kind]
    return GIFTS[kind]


def parrot(asked):
    return ModelReply(text=str(os.getpid()) if asked.model == "pid" else asked.model)


def send(to, text):
    return str(os.getpid()) if to == "pid" else f"{text} to {to}"


async def poll(cursor):
    return Polled(happenings=[Happening(id="1", data={"after": cursor})], cursor="next")
