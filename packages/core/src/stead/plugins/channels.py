"""A channel's `send` as a command, so that nothing is sent past the gate."""

from typing import Annotated, Any

from pydantic import Field

from stead.plugins.hosting import InProcessHost
from stead_sdk import Tool, tool
from stead_sdk.providers import Sender

MAX_MESSAGE = 100_000


def add_send_commands(host: InProcessHost) -> None:
    """Give each of a plugin's channels the command `PLUGIN.CHANNEL.send`."""
    for name, (sender, _) in host.channels.items():
        host.add_command(_command(f"{host.name}.{name}", sender, host.lodging.digest))


def _command(channel: str, sender: Sender, digest: str | None) -> Tool[..., Any]:
    # The gate runs a plain function in a thread, and then awaits what it returns if it must.
    def send(
        to: Annotated[str, Field(min_length=1, max_length=1000)],
        text: Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE)],
    ) -> Any:
        return sender(to, text)

    return tool(
        send,
        name=f"{channel}.send",
        description=f"Send a message on {channel}.",
        effect="irreversible",
        outbound="to",
        version=digest,
    )
