"""How a scan looks."""

from collections.abc import Sequence

from rich.text import Text

from stead.vetting.findings import Finding, Scan
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import brief, count, line

MAX_SHOWN = 10
STYLES = {"safe": "green", "caution": "yellow", "blocked": "bold red"}


def show_scan(screen: Screen, scan: Scan) -> None:
    """Print the verdict and its findings as activity."""
    screen.tell(*scan_lines(scan.verdict, scan.findings))


def scan_lines(verdict: str, findings: Sequence[Finding], indent: str = "") -> list[Text]:
    """The verdict, and the worst findings."""
    note = "" if findings else " (no known trick was found)"
    heading = line(f"{indent}Scan: ", (verdict, STYLES[verdict]), (note, "dim"))
    return [heading, *finding_lines(findings, f"{indent}  ")]


def finding_lines(findings: Sequence[Finding], indent: str) -> list[Text]:
    """Each finding's place and meaning, with its excerpt below."""
    lines = []
    for each in findings[:MAX_SHOWN]:
        place = f"{each.file}:{each.line}" if each.line else each.file
        lines.append(line(indent, (place, STYLES[each.severity]), f"  {each.message}"))
        if each.excerpt:
            lines.append(line((f"{indent}  {brief(each.excerpt)}", "dim")))
    if (more := len(findings) - MAX_SHOWN) > 0:
        lines.append(line((f"{indent}and {count(more, 'more finding')}", "dim")))
    return lines
