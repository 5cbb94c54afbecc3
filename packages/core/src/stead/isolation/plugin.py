"""What stands in a runtime for an installed plugin."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from stead.gate.rulebook import Rulebook
from stead.isolation.description import Description
from stead.isolation.desk import Desk
from stead.isolation.errands import Errands
from stead.isolation.installation import Installation, Standing
from stead.isolation.paths import Granted
from stead.isolation.processes import Processes
from stead.isolation.providers import Providers
from stead.isolation.tools import Proxy
from stead.isolation.visits import Visit
from stead.runtime.backstage import Backstage, Lodging, Resident
from stead_sdk import Host
from stead_sdk.additions import AWAITED


class IsolatedPlugin(Resident):
    """It registers what the description holds, and starts no process until one is needed."""

    def __init__(
        self,
        installation: Installation,
        description: Description | Callable[[], Description],
        standing: Callable[[], Standing],
    ) -> None:
        self.name = installation.name
        self._installation, self._description, self._standing = installation, description, standing
        self._closers: list[Callable[[], None]] = []

    def _move_in(self, backstage: Backstage) -> Lodging:
        self._services = backstage.services
        return Lodging(digest=self._installation.digest, settings=self._installation.settings)

    def setup(self, host: Host) -> None:
        services, installation, given = self._services, self._installation, self._description
        description = given() if callable(given) else given
        description.check(installation.manifest)
        processes = Processes(
            installation=installation,
            granted=Granted(installation.permissions, self._rulebook),
            description=description,
            standing=self._standing,
            desk=Desk(installation, services.records, host.secret),
            folder=lambda: host.folder,
            confinement=lambda: services.plugins.confine(services.confinement),
        )
        visit = partial(Visit, processes=processes, allow=tuple(services.settings.web_allow))
        errands, now = Errands(processes, services.redactor.text), self._standing()
        self._closers = [processes.close, errands.close]
        for add, specs in (
            (host.add_tool, description.tools),
            (host.add_command, description.commands),
        ):
            for spec in specs:
                add(Proxy(spec, processes, visit).make(accepted=now.accepts(spec.name)))
        for skill in description.skills:
            host.add_skill(skill)
        for topic in description.observes:
            tell = errands.tell_and_wait if topic in AWAITED else errands.tell
            host.observe(topic, partial(tell, topic))
        _provide(host, description, Providers(processes, visit, errands))

    def close(self) -> None:
        while self._closers:
            self._closers.pop()()

    def _rulebook(self, workspace: Path | None) -> Rulebook:
        folder = None if workspace is None else str(workspace)
        return Rulebook.open(self._services.packs, None, folder, None)


def _provide(host: Host, description: Description, providers: Providers) -> None:
    if description.catalogs:
        host.add_catalog(providers.catalog)
    for name, window in description.models.items():
        host.add_model(name, partial(providers.model, name), window=window)
    for name in description.searches:
        host.add_search(name, partial(providers.search, name))
    for index in range(description.compactions):
        host.add_compaction(partial(providers.compaction, index))
    for name in description.triggers:
        host.add_trigger(name, partial(providers.poll, "trigger", name))
    for name in description.channels:
        receive = partial(providers.poll, "receive", name)
        host.add_channel(name, send=partial(providers.send, name), receive=receive)
    for index, text in enumerate(description.instructions):
        host.add_instructions(partial(providers.instructions, index, text))
    for index in range(description.contexts):
        host.add_context(partial(providers.context, index))
    if description.passages:
        host.track_passages(providers.withdrawn)
