"""A trial start, to learn what a plugin adds."""

from datetime import UTC, datetime

from stead.isolation.description import Description, check_schemas
from stead.isolation.desk import Desk
from stead.isolation.installation import Installation
from stead.isolation.launching import launch, set_up
from stead_sdk import Confinement, Record
from stead_sdk.data import Json


class _Throwaway:
    """Lets a `setup` that makes its first records run, and keeps nothing."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, str], Record] = {}

    def _peek(self, kind: str, record_id: str) -> Record | None:
        return self._records.get((kind, record_id))

    def write(self, kind: str, record_id: str, data: Json, *, revision: int) -> Record:
        now = datetime.now(UTC)
        self._records[kind, record_id] = record = Record(
            kind=kind, id=record_id, revision=revision + 1, data=data, trashed=False, time=now
        )
        return record


def describe(installation: Installation, confinement: Confinement) -> Description:
    """Run a plugin's `setup` with none of its permissions, and check it against its manifest.

    Raises:
        SteadError: `invalid_plugin`, `plugin_failed` or `confinement_unavailable`.
    """
    desk = Desk(installation, _Throwaway(), lambda name: None)
    peer = launch(installation, confinement, desk.serve)
    try:
        description = set_up(peer, installation)
    finally:
        peer.kill()
    check_schemas((*description.tools, *description.commands))
    return description
