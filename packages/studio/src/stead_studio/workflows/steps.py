"""The parts of a node that hold no other nodes."""

from datetime import datetime

from stead.durations import parse_duration
from stead.graphs.checks.terms import Check, find_fault
from stead.graphs.definition import Wait
from stead.graphs.expressions import as_expression, enclosed
from stead.graphs.validation import Place
from stead_sdk import SteadError
from stead_studio.workflows.calls import refuse_pasting
from stead_studio.workflows.nodes import Checked, Common, UntilNode, WaitNode
from stead_studio.workflows.sight import Sight


def wait(node: WaitNode | UntilNode, place: Place, sight: Sight) -> Wait:
    """Compile a timer. What is written out is checked now."""
    key, text = ("wait", node.wait) if isinstance(node, WaitNode) else ("until", node.until)
    here, text = (*place, key), text.strip()
    if "${{" in text:
        if not sight.template(text, here) or key == "until":
            return Wait(until=text)
        return Wait(seconds=f"${{{{ double(duration({as_expression(text)})) }}}}")
    if key == "until":
        if not _is_time(text):
            example = "2027-01-31T09:00:00+01:00"
            sight.fault(here, f"`until` takes a date, a time and an offset, as in {example}.")
        return Wait(until=text)
    try:
        return Wait(seconds=parse_duration(text))
    except SteadError as error:
        sight.fault(here, "For a time, write `until`." if _is_time(text) else error.message)
        return Wait()


def items(over: object, place: Place, sight: Sight) -> object:
    """Make the template of a map's list."""
    if isinstance(over, str):
        test = sight.expression(over, place)
        return f"${{{{ {enclosed(test) if '//' in test else test} }}}}"
    if not isinstance(over, list):
        sight.fault(place, "`map` takes a list, or an expression that gives one.")
    sight.template(over, place)
    return over


def checks(node: Common, place: Place, sight: Sight) -> tuple[Check, ...]:
    """Of a check, only the path is a template."""
    listed = node.checks if isinstance(node, Checked) else ()
    for number, check in enumerate(listed):
        here = (*place, "checks", number)
        if why := find_fault(check):
            sight.fault(here, why)
        for key, value in check:
            if key == "path":
                sight.template(value, (*here, key))
            elif isinstance(value, str):
                refuse_pasting(value, (*here, key), sight, "Only a check's `path` is a template.")
    return tuple(Check(**dict(each)) for each in listed)


def _is_time(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).tzinfo is not None
    except ValueError:
        return False
