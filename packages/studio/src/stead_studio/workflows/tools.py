"""What an agent may do with workflows: read and check them. Saving and starting are a person's."""

from typing import TYPE_CHECKING, Any

from stead_sdk import SteadError, Tool, ToolContext, ToolError, tool
from stead_sdk.data import Json
from stead_studio.workflows.saved import InvalidWorkflow

if TYPE_CHECKING:
    from stead_studio.workflows.plugin import Workflows


def make_tools(workflows: "Workflows") -> list[Tool[..., Any]]:
    """Each sees only the workflows of its session's owner."""

    @tool(name="workflows.list", effect="read")
    def list_all(context: ToolContext) -> list[Json]:
        """List the user's saved workflows (automations)."""
        return [
            {"name": e.name, "revision": e.revision, "description": e.document.get("description")}
            for e in workflows.list(owner=context.owner)
        ]

    @tool(name="workflows.show", effect="read")
    def show(context: ToolContext, name: str) -> str:
        """Read the YAML of a saved workflow."""
        try:
            return workflows.get(name, owner=context.owner).text
        except SteadError as error:
            raise ToolError(error.message, code=error.code) from error

    @tool(name="workflows.schema", effect="read")
    def schema() -> Json:
        """Get the JSON Schema of a workflow file, to write one."""
        return workflows.schema()

    @tool(name="workflows.check", effect="read")
    async def check(context: ToolContext, text: str) -> str:
        """Find the faults in a workflow's YAML. It is neither saved nor run."""
        try:
            await workflows._reader(context.owner).read(text, context.workspace, keep_place=False)
        except InvalidWorkflow as error:
            return error.message
        except SteadError as error:
            raise ToolError(error.message, code=error.code) from error
        return "It has no faults. The user can save its file with: stead workflows save FILE"

    return [list_all, show, schema, check]
