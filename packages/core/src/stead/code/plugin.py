"""The plugin that offers code mode."""

from stead.code.limits import Limits
from stead.code.tools import CodeTools
from stead.runtime.backstage import Backstage, Lodging, Resident
from stead_sdk import Host, InvalidInput


class Code(Resident):
    """The tool `run_code`, and in a catalogue named scripts, `install_packages` and `save_file`.

    An instance serves one runtime at a time.

    Args:
        seconds: How long one run may take, not counting its calls of tools.
        memory_mb: The memory of one process, with all that it starts.
        idle_seconds: How long an unused Python kernel keeps its variables.
        kernels: How many sessions can have a Python kernel at once.
    """

    name = "code"

    def __init__(
        self,
        *,
        seconds: float = 120,
        memory_mb: int = 1024,
        idle_seconds: float = 1800,
        kernels: int = 8,
    ) -> None:
        self._limits = Limits(seconds, memory_mb, idle_seconds, kernels)
        self._tools: CodeTools | None = None

    def _move_in(self, backstage: Backstage) -> Lodging:
        if self._tools is not None:
            message = "This Code() belongs to a runtime that is still open."
            raise InvalidInput(
                message, code="invalid_plugin", next_step="Make one for each runtime."
            )
        self._tools = CodeTools(backstage.services, self._limits)
        return Lodging()

    def setup(self, host: Host) -> None:
        assert self._tools is not None
        host.add_tool(self._tools.run_code())
        host.add_command(self._tools.run_script())
        host.add_catalog(self._tools.catalog)
        host.add_instructions("search_tools finds the user's scripts, and install_packages.")

    def close(self) -> None:
        tools, self._tools = self._tools, None
        if tools is not None:
            tools.close()
