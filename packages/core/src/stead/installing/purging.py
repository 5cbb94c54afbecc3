"""Erasing what a removed plugin kept in the profile."""

from stead.custody.places import remove_tree
from stead.custody.scrubbing import Eraser
from stead.records.history import PROJECTION
from stead.runtime.services import Services
from stead.store.protocol import Query


def purge_data(services: Services, name: str) -> None:
    """Remove its folder, and erase its records as a session's deletion does."""
    remove_tree(services.folder / "plugin-data" / name.lower())
    rows = services.store.rows(Query(PROJECTION))
    streams = [
        row.stream for row in rows if (row.kind or "").lower().startswith(f"{name.lower()}.")
    ]
    if streams:
        eraser = Eraser(services.store, services.folder, services.clock, services.redactor)
        with eraser.holding(streams[0]):
            eraser.bury(streams, f"The plugin {name} was removed.")
            eraser.scrub(streams)
