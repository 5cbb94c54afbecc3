"""`replay` of a run or an archive: from its bundle to each action, approval and raw output."""

import json
from collections.abc import Callable, Iterator, Mapping

from rich.text import Text

from stead import delivery
from stead.delivery import Bundle, Evidence, wording
from stead_frontends.cli import bundles, cards
from stead_frontends.cli.opening import resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import brief, line


def replay_archive(screen: Screen, file: str) -> Exit:
    """Nothing is shown of an archive that is not intact. It opens no home."""
    check = delivery.verify(resolved(file))
    if check.bundle is None:
        screen.result({"ok": False, "problems": check.problems}, bundles.verdict(check))
        return Exit.FAILED
    walk(screen, check.bundle, check.blob, here=False)
    screen.tell(Text(), *bundles.verdict(check))
    return Exit.DONE


def walk(screen: Screen, made: Bundle, read: Callable[[str], bytes], *, here: bool) -> Exit:
    """Show a bundle whose chains have been checked, and then its evidence, newest first."""
    outputs = {e.blob: read(e.blob).decode(errors="replace") for e in made.evidence if e.blob}
    width = screen.out.width if screen.live else None
    claims: dict[str | None, list[str]] = {}
    for artifact in made.artifacts:
        claims.setdefault(artifact.action, []).append(f"{artifact.path} ({artifact.change})")
    for check in (*made.checks, *made.opinions):
        claims.setdefault(check.action, []).append(f"{check.check}: {check.verdict}")
    lines = [*bundles.describe(screen, made, undo=here), Text()]
    lines.append(
        line(("Evidence, newest first" if made.evidence else "It took no action.", "bold"))
    )
    lines += (
        Text("\n").join(_action(each, claims.get(each.action, []), outputs, width))
        for each in reversed(made.evidence)
    )
    screen.result({"ok": True, "bundle": made, "outputs": outputs}, lines)
    return Exit.DONE


def _action(
    each: Evidence, claims: list[str], outputs: Mapping[str, str], width: int | None
) -> Iterator[Text]:
    where = f"  {brief(each.part)} · {each.session}#{each.seq} · {each.action}"
    status = cards.status(each.status), (", undone" * each.undone, "yellow")
    yield line(("● ", "cyan"), (brief(each.tool), "bold"), " ", *status, (where, "dim"))
    facts = [("supports", "\n".join(claims))] if claims else []
    facts += [("called by", each.parent)] if each.parent else []
    facts.append(("arguments", json.dumps(each.arguments, ensure_ascii=False)))
    facts.append(("allowed by", wording.allowed_by(each)))
    facts += [(e.kind, f"{wording.decision(e)}\n{e.item}: {e.reason}") for e in each.approvals]
    if each.output is not None:
        facts.append(("raw output", outputs[each.blob] if each.blob else each.output))
    for name, text in facts:
        yield from cards.field(name.ljust(10), text, width)
