"""Going through a node's checks, the deterministic ones first."""

from typing import Any

from stead.graphs.bench import Bench
from stead.graphs.checks.evidence import probe
from stead.graphs.checks.opinions import ask_opinion, found
from stead.graphs.checks.terms import Check, Finding, describe
from stead_sdk.data import Json

NOT_ASKED = "No model was asked, since a deterministic check has not passed."


async def run_checks(bench: Bench, output: Any) -> list[Finding]:
    """Return a finding for each check, in their order. What is done already is not done again."""
    checks, findings = bench.brief.checks, dict[int, Finding]()
    for number, check in enumerate(checks):
        if check.kind != "opinion":
            seen = await probe(bench, f"check {number + 1}", *_call_for(check, output))
            findings[number] = Finding(
                check=check.title or describe(check),
                verdict=seen.verdict,
                detail=seen.detail,
                session=seen.session,
                action=seen.action,
                cause=seen.cause,
            )
    sound = all(each.verdict == "passed" for each in findings.values())
    for number, check in enumerate(checks):
        if check.kind == "opinion" and sound:
            findings[number] = await ask_opinion(bench, number, check, output)
        elif check.kind == "opinion":
            findings[number] = found(check, "undecided", NOT_ASKED)
    return [findings[number] for number in range(len(checks))]


def _call_for(check: Check, output: Any) -> tuple[str, Json]:
    given = check.model_dump(exclude={"kind", "title"}, exclude_none=True)
    if check.kind == "command":
        return "shell", given
    if check.path is None:
        return "check.value", given | {"value": output}
    return "check.file", given
