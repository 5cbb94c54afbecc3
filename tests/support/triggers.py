"""A runtime with one triggered workflow, and short ways to ask what came of it."""

import base64
import hmac

import attrs

from stead import Plugin, Runtime
from stead_sdk import Happening, Polled
from stead_studio.workflows import Workflows

ECHO = {"echo": {"value": "${{ input }}"}}


@attrs.define
class Desk:
    runtime: Runtime
    workflows: Workflows

    @property
    def triggers(self):
        return self.workflows.triggers

    def save(self, *triggers, nodes=ECHO, name="w", owner=None, **more):
        document = {"name": name, "nodes": nodes, "triggers": [*triggers], **more}
        return self.workflows.save_sync(document, revision=None, owner=owner)

    def look(self):
        self.triggers.look_sync()

    def work(self):
        for run in self.runtime.runs.list(status="queued"):
            self.runtime.runs.resume_sync(run.id)

    def events(self, trigger=None, name="w"):
        return self.triggers.events(name, trigger, limit=1000)[::-1]

    def fates(self, trigger=None, name="w"):
        return [each.fate for each in self.events(trigger, name)]

    def inputs(self):
        return [self.runtime.runs.get(each.run).input for each in self.events() if each.run]

    def status(self):
        (only,) = self.triggers.list("w")
        return only

    def heads(self):
        return self.runtime._backstage.services.store.heads()


class Post(Plugin):
    """A mailbox whose cursor counts the letters that it has handed over."""

    name = "post"

    def __init__(self, *letters):
        self.letters, self.cursors = [], []
        self.add(*letters)

    def add(self, *letters, **fields):
        self.letters += [Happening(id=e, data={"subject": e}, **fields) for e in letters]

    def setup(self, host):
        self.host = host
        host.add_trigger("mail", self._poll)

    def _poll(self, cursor):
        self.cursors.append(cursor)
        return self.poll(cursor)

    def poll(self, cursor):
        page = self.letters[(start := int(cursor or 0)) : start + 1000]
        return Polled(happenings=page, cursor=str(start + len(page)))


def signed(secret, body, time, name="msg_1"):
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{name}.{int(time)}.".encode() + body, "sha256")
    signature = "v1," + base64.b64encode(digest).decode()
    return {"Webhook-Id": name, "Webhook-Timestamp": str(int(time)), "Webhook-Signature": signature}
