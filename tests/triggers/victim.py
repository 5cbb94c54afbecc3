"""Looks at every kind of trigger, and dies once it has stored a given number of runs."""

import itertools
import os
import sys
from datetime import UTC, datetime

from stead import Runtime
from stead.store.sqlite import SqliteStore
from stead.testing import FakeClock, ScriptedModel
from stead_studio.workflows import Workflows
from support.triggers import Post

home, token, last = sys.argv[1:]
workflows, clock = Workflows(), FakeClock(datetime(2030, 1, 1, 1, 30, tzinfo=UTC))
with Runtime(ScriptedModel(), plugins=[workflows, Post("a")], home=home, clock=clock):
    commit, counted = SqliteStore.commit, itertools.count(1)

    def fatal(self, *appends):
        commit(self, *appends)
        if any(each.stream.startswith("run/") for each in appends) and next(counted) == int(last):
            os._exit(9)

    SqliteStore.commit = fatal
    triggers = workflows.triggers
    print("ready", flush=True)
    sys.stdin.readline()
    triggers.look_sync()
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": "a"}
    print(triggers.receive("/hooks/w/webhook", headers, b"").body["run"], flush=True)
