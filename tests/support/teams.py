"""A scripted model that plays a parent and all its subagents."""

import json

from stead.models.messages import text_of
from stead.testing import call


def playing(**roles):
    """Each session gets the replies listed under its first prompt, and then says `PROMPT done`."""

    def reply(request):
        prompt = text_of(request.messages[0].parts[:1])
        step = sum(each.role == "assistant" for each in request.messages)
        replies = roles.get(prompt, [])
        found = replies[step] if step < len(replies) else f"{prompt} done"
        return found(request) if callable(found) else found

    return reply


def delegate(*tasks):
    return call("delegate", tasks=[{"prompt": e} if isinstance(e, str) else e for e in tasks])


def answers(turn):
    """What the turn's first delegation returned."""
    result = next(each.result for each in turn.actions if each.tool == "delegate")
    return json.JSONDecoder().raw_decode(result)[0]


def children(runtime):
    return runtime.sessions(show="background")


def size(runtime):
    """The number of events in all the sessions and runs."""
    store = runtime._services.store
    return sum(store.head(each).seq for each in store.streams())
