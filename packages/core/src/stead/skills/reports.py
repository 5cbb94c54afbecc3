"""What is stored about a skill, and what callers are told."""

from pathlib import Path
from typing import Literal

from stead.vetting.findings import Finding, Verdict
from stead_sdk.data import Data

KIND = "skills.installed"
LENT = "lent-skills"
"""The one folder of a profile that its own confined commands can read."""
Scope = Literal["profile", "plugin", "project"]
Status = Literal["approved", "unapproved", "changed", "blocked", "shadowed", "broken", "missing"]


class Approval(Data):
    """The record of an install."""

    description: str
    source: str
    commit: str | None = None
    digest: str
    verdict: Verdict


class SkillInfo(Data):
    """A skill, as it is on the disk now."""

    name: str
    description: str
    scope: Scope
    status: Status
    """The model can load it if it is `approved`, `unapproved` or `changed`."""
    source: str | None = None
    """Where it was installed from, or the plugin that adds it."""
    commit: str | None = None
    folder: Path | None = None
    digest: str | None = None
    files: tuple[str, ...] = ()
    verdict: Verdict | None = None
    findings: tuple[Finding, ...] = ()
    """The worst 100."""
    warnings: tuple[str, ...] = ()


class Listed(Data):
    """A skill that an index offers. Nothing about it has been checked."""

    name: str
    description: str
    source: str
    """What to give to `install`."""
    index: str


class SkillSearch(Data):
    """What the indexes had."""

    skills: tuple[Listed, ...]
    """The best first."""
    problems: dict[str, str]
    """Each index that could not be read, with the reason."""
