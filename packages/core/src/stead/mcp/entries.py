"""Servers with their ratings, as records."""

from collections.abc import Callable
from contextlib import suppress

from stead.mcp.malware import Finding
from stead.mcp.plugin import KIND
from stead.mcp.ratings import Rating
from stead.mcp.servers import Server, check_server_name
from stead.records.records import Records
from stead_sdk import Conflict, NotFound, Record
from stead_sdk.data import Data


class Entry(Data):
    """All that the user has said about one server."""

    server: Server
    ratings: dict[str, Rating] = {}  # noqa: RUF012 (pydantic copies it)
    secrets: tuple[str, ...] = ()
    """Those of the profile's secrets that its import made, and that go with it."""
    malware: Finding | None = None


def read_all(records: Records) -> dict[str, Entry]:
    """Return the saved servers by name."""
    return {record.id: Entry.model_validate(record.data) for record in records.list(KIND)}


def find(records: Records, name: str) -> Record:
    """Return a saved server's record."""
    if (record := records.get(KIND, check_server_name(name))) is None or record.trashed:
        known = ", ".join(each.id for each in records.list(KIND))
        next_step = f"The servers are: {known}." if known else "Import it first."
        raise NotFound(
            f"There is no MCP server {name}.", code="server_not_found", next_step=next_step
        )
    return record


def write(records: Records, name: str, entry: Entry) -> None:
    """Save a server, in place of any earlier one."""
    if (record := records.get(KIND, name)) and record.trashed:
        record = records.restore(KIND, name, revision=record.revision)
    data = entry.model_dump(mode="json", exclude_none=True)
    if record is None or record.data != data:
        records.write(KIND, name, data, revision=record.revision if record else 0)


def change(records: Records, name: str, server: Server, edit: Callable[[Entry], Entry]) -> Entry:
    """Edit a saved server, unless it is no longer the one that the caller looked at."""
    record = find(records, name)
    if (entry := Entry.model_validate(record.data)).server != server:
        raise Conflict(f"The MCP server {name} was replaced just now.", code="stale_revision")
    if (edited := edit(entry)) != entry:
        data = edited.model_dump(mode="json", exclude_none=True)
        records.write(KIND, name, data, revision=record.revision)
    return edited


def note(records: Records, name: str, server: Server, finding: Finding) -> None:
    """Keep the result of a look-up, so that going offline does not clear a package."""
    with suppress(NotFound, Conflict):
        change(records, name, server, lambda entry: entry.model_copy(update={"malware": finding}))
