"""The effect that a tool runs under: the user's rating, made stricter by the server's hints."""

from collections.abc import Collection, Mapping

from stead.limits import check_choice
from stead.mcp.listing import Definition
from stead.mcp.servers import invalid
from stead_sdk.data import Data
from stead_sdk.effects import EFFECTS, Effect


class Rating(Data):
    """The user's word on what a tool does."""

    effect: Effect
    version: str | None = None
    """Of the definition that was rated. None stands for any."""


Ratings = Mapping[str, Rating]
"""By a tool's name within its server. The empty name stands for all the others."""


class Verdict(Data):
    """How a tool stands now."""

    effect: Effect
    rated: bool
    reason: str = ""
    """Why it is stricter than the user may expect."""


def judge(server: str, tool: Definition, ratings: Ratings, *, saved: bool) -> Verdict:
    """Combine a rating and the hints. Only a hint that is given counts, not the default of one."""
    rating = ratings.get(tool.name) or ratings.get("")
    if rating is None or rating.version not in (None, tool.version):
        how = f"stead mcp accept {server} {tool.name} --effect EFFECT" if saved else "effects="
        why = "has changed since it was rated" if rating else "has not been rated"
        reason = f"This tool of the MCP server {server} {why}. Rate it with: {how}"
        paying = rating is not None and rating.effect == "payment"
        return Verdict(effect="payment" if paying else "irreversible", rated=False, reason=reason)
    floor, claim = _floor(tool.hints)
    if EFFECTS.index(floor) > EFFECTS.index(rating.effect):
        return Verdict(effect=floor, rated=True, reason=f"The server says that it {claim}.")
    return Verdict(effect=rating.effect, rated=True)


def read_effects(effects: Mapping[str, Effect], names: Collection[str]) -> dict[str, Ratings]:
    """Sort a program's ratings by server. A key is SERVER, SERVER.TOOL or SERVER.TOOL@VERSION."""
    if not isinstance(effects, Mapping):
        raise invalid('effects must be a mapping, such as {"git.git_status": "read"}.')
    found: dict[str, dict[str, Rating]] = {name: {} for name in names}
    for key, effect in effects.items():
        check_choice(f"The effect of {key}", str(effect), EFFECTS)
        named, _, version = str(key).partition("@")
        server, _, tool = named.partition(".")
        if server not in found:
            raise invalid(f"effects names {key!r:.80}, but there is no server {server!r:.80}.")
        found[server][tool] = Rating(effect=effect, version=version or None)
    return dict(found)


def _floor(hints: Mapping[str, bool]) -> tuple[Effect, str]:
    if hints.get("readOnlyHint"):  # The protocol gives the other two no meaning then.
        return "read", ""
    if hints.get("destructiveHint"):
        return "irreversible", "may destroy data"
    if hints.get("readOnlyHint") is False or hints.get("idempotentHint") is False:
        return "write", "changes things"
    return "read", ""
