"""The plugins that the user has installed in the profile."""

from stead.runtime.backstage import Backstage, Lodging, Resident
from stead.store.blobs import DRAFT
from stead_sdk import Host

KIND = "stead:plugin"
FOLDER = "plugins"


class Installed(Resident):
    """Adds the profile's enabled plugins, as they are when the runtime opens. Give it last."""

    name = "installed"

    def _move_in(self, backstage: Backstage) -> Lodging:
        services = backstage.services
        if any((services.folder / FOLDER).glob(f"{DRAFT}_*")):
            from stead.installing.shelf import Shelf

            Shelf(services).recover()
        records = [
            each
            for each in services.records.list(KIND)
            if each.data.get("enabled") and (each.data.get("versions") or "package" in each.data)
        ]
        if not records:
            return Lodging()
        from stead.installing.loading import load_guests

        return Lodging(guests=[*load_guests(services, records)])

    def setup(self, host: Host) -> None:
        """Each guest has a host of its own."""
