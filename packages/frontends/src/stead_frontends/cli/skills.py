"""`skills`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich.text import Text

from stead import Config, SteadError
from stead.skills import SkillInfo, SkillLibrary
from stead_frontends.cli.opening import open_runtime, place_of, resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, count, line
from stead_frontends.cli.verdicts import STYLES, finding_lines, scan_lines

_STATUS = {"approved": "green", "unapproved": "", "changed": "yellow", "shadowed": "dim"}
_ADVICE = {
    "changed": "Its files differ from those that you approved. Install it again, or remove it.",
    "missing": "Its folder is gone. Install it again, or remove it.",
    "blocked": "The agent cannot load it.",
}


def show_all(screen: Screen, workspace: str) -> Exit:
    """List the skills."""
    with _library(screen, workspace) as library:
        skills = library.list()
    rows = [[*_standing(each), (each.description, "")] for each in skills]
    screen.result(skills, columns(rows, _width(screen)) or [_none(screen)])
    return Exit.DONE


def show(screen: Screen, name: str, workspace: str) -> Exit:
    """Show one, with its instructions."""
    with _library(screen, workspace) as library:
        skill = library.get(name)
        text = "" if skill.status == "broken" else library.read(name)
    lines = [line((skill.name, "bold cyan"), f"  {skill.scope}, ", _standing(skill)[2])]
    lines += [*_card(skill)[1:], *_source(skill), *_advice(skill)]
    lines += [line((f"  Folder: {skill.folder}", "dim"))] if skill.folder else []
    value = skill.model_dump(mode="json") | {"instructions": text}
    screen.result(value, [*lines, line(""), line(text)])
    return Exit.DONE


def install(screen: Screen, source: str, only: list[str]) -> Exit:
    """Quarantine, scan, ask and activate."""
    with _library(screen) as library:
        skills = library.install(source, approve=partial(_approve, screen), only=only)
    names = ", ".join(each.name for each in skills)
    screen.result(skills, [line(f"Installed {names}."), _reload_note(screen)])
    return Exit.DONE


def find(screen: Screen, query: str) -> Exit:
    """Search the indexes. One that cannot be read makes the command fail, after any hits."""
    with _library(screen) as library:
        found = library.find(query)
    if not Config(*place_of(screen.options)).get("skill_indexes"):
        command = screen.command("config", "set", "skill_indexes", "URL")
        screen.tell(line(f"No index is set, so nothing was searched. Set one with: {command}"))
        screen.result([])
        return Exit.DONE
    problems = [f"The index {name} was not searched. {why}" for name, why in found.problems.items()]
    if problems and not found.skills:
        step = "Try again, or correct the skill_indexes setting."
        raise SteadError(" ".join(problems), code="index_unreachable", next_step=step)
    lines = []
    for each in found.skills:
        lines.append(line((each.name, "cyan"), f"  {brief(each.description)}"))
        lines.append(line((f"  {screen.command('skills', 'install', name=each.source)}", "dim")))
    screen.result(found.skills, lines or [line("No skill matches.")])
    screen.tell(*(line(("Warning: ", "bold yellow"), each) for each in problems))
    return Exit.FAILED if problems else Exit.DONE


def audit(screen: Screen, workspace: str) -> Exit:
    """Scan them all. It fails if one is blocked, or is not as it was approved."""
    with _library(screen, workspace) as library:
        skills = library.audit()
    rows = [[*_standing(e), (e.verdict or "", STYLES.get(e.verdict or "", ""))] for e in skills]
    lines = []
    for each, row in zip(skills, columns(rows), strict=True):
        lines += [row, *finding_lines(each.findings, "  "), *_warnings(each), *_advice(each)]
    failing = [e for e in skills if e.verdict == "blocked" or e.status in (*_ADVICE, "broken")]
    total = line(f"{count(len(skills), 'skill')} checked. Needing attention: {len(failing)}.")
    screen.result(skills, [*lines, total] if skills else [_none(screen)])
    return Exit.FAILED if failing else Exit.DONE


def remove(screen: Screen, name: str) -> Exit:
    """Delete one."""
    with _library(screen, ".") as library:
        library.remove(name)
    screen.result({"name": name, "removed": True}, [line(f"Removed {name}.")])
    return Exit.DONE


@contextmanager
def _library(screen: Screen, workspace: str | None = None) -> Iterator[SkillLibrary]:
    folder = None if workspace is None else resolved(workspace)
    with open_runtime(screen.options) as runtime:
        yield SkillLibrary(runtime, workspace=folder)


def _approve(screen: Screen, skills: Sequence[SkillInfo]) -> bool:
    for each in skills:
        screen.tell(*_card(each))
    screen.tell(*(line(each.plain.strip()) for each in _source(skills[0])))
    if any(each.verdict == "blocked" for each in skills):
        return False
    if screen.interactive and not screen.options.yes:
        screen.note(f"Until you answer, you can read the files in {skills[0].folder}")
        screen.forget_typing()
    what = skills[0].name if len(skills) == 1 else f"these {len(skills)} skills"
    return screen.confirm(f"Install {what}?")


def _card(skill: SkillInfo) -> list[Text]:
    lines = [line((skill.name, "bold cyan"))]
    lines += [line(f"  {skill.description}")] if skill.description else []
    if skill.files:
        more = f", and {len(skill.files) - 8} more" if len(skill.files) > 8 else ""
        lines.append(line(f"  Files: {brief(', '.join(skill.files[:8]), 400)}{more}"))
    lines += scan_lines(skill.verdict, skill.findings, "  ") if skill.verdict else []
    return lines + _warnings(skill)


def _source(skill: SkillInfo) -> list[Text]:
    commit = f" at {skill.commit[:12]}" if skill.commit else ""
    return [line(f"  From: {skill.source}{commit}")] if skill.source else []


def _warnings(skill: SkillInfo) -> list[Text]:
    return [line(("  Warning: ", "yellow"), brief(each, 400)) for each in skill.warnings]


def _advice(skill: SkillInfo) -> list[Text]:
    return [line(f"  {_ADVICE[skill.status]}")] if skill.status in _ADVICE else []


def _standing(skill: SkillInfo) -> list[tuple[str, str]]:
    status = skill.status, _STATUS.get(skill.status, "red")
    return [(skill.name, "cyan"), (skill.scope, "dim"), status]


def _width(screen: Screen) -> int | None:
    return screen.width() if screen.live else None


def _none(screen: Screen) -> Text:
    command = screen.command("skills", "install", "PATH_OR_GIT_URL")
    return line(f"There are no skills. Add one with: {command}")


def _reload_note(screen: Screen) -> Text:
    command = screen.command("sessions", "reload", "SESSION")
    return line((f"An existing session lists it after: {command}", "dim"))
