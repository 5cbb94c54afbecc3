"""What passes between an installed plugin and a session."""

import json
import re

from stead import tool
from stead_sdk import ToolContext

TELL = """
import attrs
result = attrs.asdict(context, filter=lambda field, value: not callable(value))
"""


def test_an_editable_tools_error_has_its_place_and_a_nested_call_its_context(lodge):
    async def outer(context: ToolContext):
        return await context.call("rogue.look", {"code": TELL})

    guest = lodge(tools=[tool(outer)], changes={"editable": True})
    assert guest.says("{}['x']") == "Error: KeyError: 'x' (at <string>:1)"
    told = json.loads(guest.call("outer").text)
    assert (told["for_program"], told["session"], told["effect"]) == (True, "main", "read")


def test_a_tool_asks_the_user_and_reads_its_own_sessions_long_results(lodge):
    guest = lodge(tools=[tool(lambda: "a" * 50_000, name="long")])
    ask = "from stead_sdk import Question; result = context.ask_sync([Question(text='Which?')])"
    assert guest.call("rogue.look", code=ask).status == "needs_input"
    [item] = guest.runtime.inbox.list()
    guest.runtime.inbox.answer(item.id, "This.", revision=item.revision)
    assert guest.runtime.session("main").resume_sync().text == '["This."]'

    [reference] = re.findall(r'reference="(\w+)"', guest.call("long").actions[0].result)
    read = f"result = len(context.read_result('{reference}'))"
    assert guest.says(read) == "50000"
    assert "no stored result" in guest.says(read, session="other")
