"""Specs, and a model that plans, works and judges."""

import json
import re

from stead.models.messages import text_of
from stead.testing import call


def opens(path, **more):
    return {"kind": "file", "path": path, **more}


def task(name, *needs, **more):
    """A task that the model below carries out by writing NAME.txt."""
    checks = [opens(f"{name}.txt")]
    return {"id": name, "prompt": f"Write {name}.txt", "needs": needs, "checks": checks, **more}


def spec(*tasks, **more):
    files = [f"{each['id']}.txt" for each in tasks]
    criteria = [{"text": "It is written", "check": opens(files[-1], contains="made")}]
    fields = {"deliverables": files, "criteria": criteria, "tasks": tasks}
    return {"objective": "Write some files", **fields, **more}


def said(request):
    return "\n".join(text_of(each.parts) for each in request.messages if each.role == "user")


def role(request):
    roles = {"You plan work": "planner", "You check work": "judge"}
    return next(
        (name for start, name in roles.items() if request.system.startswith(start)), "agent"
    )


def staff(*drafts, verdict="passed"):
    """A script. Each draft is a spec or any other reply."""
    left = iter(drafts)

    def reply(request):
        if role(request) == "planner":
            return json.dumps(draft) if isinstance(draft := next(left), dict) else draft
        if role(request) == "judge":
            return json.dumps({"reason": "I have read it.", "verdict": verdict})
        path = re.match(r"Write (\S+)", said(request))[1]
        if request.messages[-1].role == "user":
            return call("write_file", path=path, content="made\n")
        return f"I wrote {path}."

    return reply


def asked(runtime, who):
    return [each for each in runtime.model_for().requests if role(each) == who]
