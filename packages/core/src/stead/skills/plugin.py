"""The plugin. It imports the rest only when a session opens."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from stead.runtime.backstage import Backstage, Lodging, Resident
from stead.skills.reports import LENT
from stead_sdk import Footprint, Host, Passage, ToolContext, tool
from stead_sdk.data import Json

if TYPE_CHECKING:
    from stead.skills.loading import Loader

_Text = Annotated[str, Field(max_length=500)]


class Skills(Resident):
    """Lists the skills of the profile, the plugins and the project, and adds the `skill` tool."""

    name = "skills"

    def setup(self, host: Host) -> None:
        served = self._served
        host.add_instructions(served.instructions)
        host.add_tool(tool(served.skill, effect="read", footprint=served.footprint))

    def _move_in(self, backstage: Backstage) -> Lodging:
        self._served = _Served(backstage)
        return Lodging(shown=[str(backstage.services.folder / LENT)])


class _Served:
    def __init__(self, backstage: Backstage) -> None:
        self._backstage = backstage

    @cached_property
    def _loader(self) -> "Loader":
        from stead.skills.loading import Loader

        return Loader(self._backstage)

    def instructions(self, about: Json) -> list[Passage]:
        return self._loader.instructions(about)

    def footprint(self, context: ToolContext, name: str = "", file: str = "") -> Footprint:
        return self._loader.footprint(context, name, file)

    async def skill(
        self, context: ToolContext, name: _Text = "", file: _Text = "", search: _Text = ""
    ) -> list[Passage] | str:
        """Load a skill by name, or one of its files. Or search the skills."""
        if name:
            return await self._loader.load(context, name, file)
        return await self._loader.search(context, search)
