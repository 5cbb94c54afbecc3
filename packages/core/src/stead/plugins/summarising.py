"""Asking plugins for the summary of a conversation, before any model is."""

import logging

from stead.labels import following
from stead.plugins.asking import ask, failed
from stead.runtime.services import Services
from stead.sessions.state import SessionState
from stead_sdk import SteadError

log = logging.getLogger("stead")

SECONDS = 60.0


async def plugin_summary(
    services: Services, state: SessionState, record: str, longest: int
) -> str | None:
    """Return the first summary that a plugin gives. One that fails is logged and passed over."""
    private = "private" in (state.transcript.data_class, state.exposure.data_class)
    for host in services.plugins.known_to(state.snapshot):
        if private and host.lodging.digest is not None:
            continue
        for provider in host.compactions:
            with following(private=private) as trail:
                try:
                    summary = _admit(await ask(provider, record, seconds=SECONDS), longest)
                except SteadError as error:
                    summary, fault = None, services.redactor.text(error.message)[:2000]
                    log.warning("Plugin %s gave no summary. %s", host.name, fault)
            if trail.private and not private:
                log.warning("The summary of plugin %s was private, and was left out.", host.name)
            elif summary:
                return summary
    return None


def _admit(summary: object, longest: int) -> str | None:
    """One that is too long is refused whole: cut short, it would lose the latest news."""
    if summary is None:
        return None
    if not isinstance(summary, str):
        raise failed(f"It returned {type(summary).__name__}, not text.")
    if len(summary) > longest:
        raise failed(f"It has {len(summary):,} characters, and there is room for {longest:,}.")
    return summary.strip()
