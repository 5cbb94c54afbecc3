"""The three fixed tools behind which every catalogue sits."""

import math
import re
from collections import Counter
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import Field

from stead.gate.toolbox import FINDERS
from stead_sdk import Tool, ToolContext, ToolError, tool
from stead_sdk.data import Json

MAX_HITS = 15
MAX_SUMMARY = 160
NAME_WEIGHT = 3
UNAVAILABLE = "Unavailable: "
"""Starts the description of a tool that stands in for some that cannot be listed now."""


async def search_tools(context: ToolContext, query: Annotated[str, Field(max_length=500)]) -> str:
    """Find more tools by keywords."""
    tools = [each for each in await context.tools() if each["name"] not in FINDERS]
    hits = _ranked(tools, query) if query.strip(" *") else tools
    lines = [_summary(each) for each in hits[:MAX_HITS]]
    if not hits:
        lines.append(f"None of the {len(tools)} tools matches. Try other words.")
    elif len(hits) > MAX_HITS:
        lines.append(f"{len(hits) - MAX_HITS} more match less well.")
    down = [each for each in tools if each["description"].startswith(UNAVAILABLE)]
    lines += [_summary(each) for each in down if each not in hits[:MAX_HITS]][:5]
    if not 0 < len(hits) < len(tools):
        groups = Counter(t["name"].partition(".")[0] for t in tools if "." in t["name"])
        lines += [f"Groups: {', '.join(f'{g} ({n})' for g, n in groups.most_common(50))}"] * bool(
            groups
        )
    return "\n".join(lines)


async def describe_tool(context: ToolContext, name: str) -> Json:
    """Show the parameters of a tool that you found."""
    tools = {each["name"]: each for each in await context.tools()}
    if name not in tools:
        near = "".join(f" Did you mean {each}?" for each in get_close_matches(name[:200], tools, 1))
        raise ToolError(f"There is no tool named {name[:200]!r}.{near}")
    return tools[name]


def call_tool(name: str, arguments: Json) -> str:
    """Call a tool that you found."""
    # The session puts the named tool's call in the place of every one that it can read.
    raise ToolError("Give the name of another tool, and its arguments as one object.")


def finder_tools() -> list[Tool[..., Any]]:
    """Make the three."""
    return [tool(each, effect="read") for each in (search_tools, describe_tool, call_tool)]


def _ranked(tools: list[Json], query: str) -> list[Json]:
    """Weigh each word of the query by how few tools have it, and more if it is in the name."""
    wanted = _stems(query)
    names = [_stems(each["name"]) & wanted for each in tools]
    texts = [_stems(each["description"][:1000]) & wanted for each in tools]
    having = Counter(word for pair in zip(names, texts, strict=True) for word in pair[0] | pair[1])
    weight = {word: math.log(1 + len(tools) / count) for word, count in having.items()}
    scores = [
        NAME_WEIGHT * sum(weight[word] for word in sorted(name))
        + sum(weight[word] for word in sorted(text))
        + (math.inf if each["name"] == query.strip() else 0)
        for each, name, text in zip(tools, names, texts, strict=True)
    ]
    return [tools[at] for at in sorted(range(len(tools)), key=lambda at: -scores[at]) if scores[at]]


def _stems(text: str) -> set[str]:
    """Five letters, without a final s, bring together most forms of an English word."""
    from stead.search.tokens import terms

    words = terms(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    return {word.removesuffix("s")[:5] if word.isalpha() else word for word in words} - {""}


def _summary(about: Json) -> str:
    schema = about["parameters"]
    required = schema.get("required") if isinstance(schema.get("required"), list) else ()
    names = [name + "?" * (name not in required) for name in schema.get("properties", {})]
    words = " ".join(about["description"][:1000].split())
    return f"{about['name']}({', '.join(names)[:MAX_SUMMARY]}): {words[:MAX_SUMMARY]}"
