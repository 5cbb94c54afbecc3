"""A channel that keeps what it is sent, and a way to let time pass under a daemon."""

from stead import Plugin
from stead.daemon import Daemon
from stead_sdk import Polled


class Post(Plugin):
    """Its channel is `post.box`. `before` runs first on each send, and may raise."""

    name = "post"

    def __init__(self, before=lambda: None):
        self.sent, self.before = [], before

    def setup(self, host):
        host.add_channel("box", send=self._send, receive=lambda cursor: Polled())

    def _send(self, to, text):
        self.before()
        self.sent.append((to, text))
        return "receipt"


def work(runtime, seconds=0):
    """Move a fake clock on, do all that is due, and return what was left alone."""
    if seconds:
        runtime._services.clock.advance(seconds)
    return Daemon(runtime).run_sync(once=True).faults


def lines(runtime, name="j"):
    """A job's history as statuses and counts, oldest first."""
    return [(each.status, each.count) for each in runtime.jobs.history(name, limit=1000)][::-1]


def heads(runtime):
    return runtime._services.store.heads()
