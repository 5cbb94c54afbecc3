"""Erasing what a removed plugin kept in the profile."""

from stead.custody.places import remove_tree
from stead.custody.scrubbing import Eraser
from stead.home import PLUGIN_DATA
from stead.records.history import PROJECTION
from stead.runtime.services import Services
from stead.sandbox.launcher import removal
from stead.store.protocol import Query


def purge_data(services: Services, name: str, *, isolated: bool) -> None:
    """Remove its folder, and erase its records as a session's deletion does."""
    folder = services.folder / PLUGIN_DATA / name.lower()
    removal.remove_tree(str(folder))  # It gets past the modes that the plugin may have set.
    remove_tree(folder)  # And this says so if anything is left.
    # Only a package's records bear its bare name. Else such a kind belongs to somebody else.
    prefix = f"{'installed:' * isolated}{name.lower()}."
    rows = services.store.rows(Query(PROJECTION))
    streams = [row.stream for row in rows if (row.kind or "").lower().startswith(prefix)]
    if streams:
        eraser = Eraser(services.store, services.folder, services.clock, services.redactor)
        with eraser.holding(streams[0]):
            eraser.bury(streams, f"The plugin {name} was removed.")
            eraser.scrub(streams)
