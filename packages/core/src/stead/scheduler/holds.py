"""How a restore pauses the triggers of workflows, whose own states only the studio can read.

It leaves a record beside each workflow. A trigger that was armed by then is paused until it has
been resumed under that revision of the record.
"""

from stead.records.records import Records

KIND, WORKFLOW = "stead:trigger.hold", "workflow"


def hold_triggers(records: Records) -> list[str]:
    """Pause the triggers of every workflow, and name the workflows that have any."""
    names = []
    for each in records.list(WORKFLOW):
        document = each.data["document"]
        if document.get("triggers") and document.get("enabled", True):
            last = records.get(KIND, each.id)
            revision = last.revision if last else 0
            records.write(KIND, each.id, {"revision": each.revision}, revision=revision)
            names.append(each.data["name"])
    return names


def hold_on(records: Records, workflow: str, armed: int) -> int:
    """Number the hold on a trigger that dates from a revision of its workflow. 0 means none."""
    hold = records._peek(KIND, workflow)
    return hold.revision if hold and armed <= hold.data["revision"] else 0
