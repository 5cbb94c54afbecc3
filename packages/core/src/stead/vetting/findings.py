"""What a scan gives."""

from typing import Literal

from stead_sdk.data import Data

Severity = Literal["caution", "blocked"]
Verdict = Literal["safe", "caution", "blocked"]


class Finding(Data):
    """One place that deserves a look."""

    file: str
    line: int
    """From 1. It is 0 for a finding about the whole file."""
    rule: str
    severity: Severity
    message: str
    excerpt: str = ""
    """With whatever cannot be seen written as an escape."""


class Scan(Data):
    """The verdict is that of the worst finding."""

    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    """The worst first."""
    omitted: int = 0
    """How many findings there were beyond the first 100."""
