"""Logging in to a server, through the SDK's OAuth client."""

import re
from collections.abc import Callable, Sequence

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    UserAuth,
    authorize_in_browser,
)

from stead.mcp.remote import has_credentials
from stead.mcp.servers import Server, invalid
from stead.mcp.tokens import Tokens
from stead_sdk import SteadError


def authority(name: str, server: Server, tokens: Tokens) -> UserAuth | None:
    """What sends and refreshes a server's tokens. It has no handler, so it never opens a page."""
    if has_credentials(server):
        return None
    return OAuthApp("Stead", store=tokens).auth(server.url, user_id="profile", account=name)


async def log_in(
    name: str, server: Server, tokens: Tokens, show: Callable[[str], object], scopes: Sequence[str]
) -> None:
    """Show a URL, and wait five minutes for the browser to come back to a loopback port."""
    if (auth := authority(name, server, tokens)) is None:
        raise invalid(
            f"The server {name} has credentials of its own, so it has no login.", "Test it."
        )

    async def open_url(url: str) -> None:
        show(url)

    try:
        await authorize_in_browser(auth, await _challenge(server, scopes), open_url=open_url)
    except PreRegistrationRequiredError:
        raise SteadError(
            f"The server {name} lets only applications that it already knows log in.",
            code="login_failed",
            next_step="Make a token there, and import the server with an Authorization header.",
        ) from None
    except OAuthError as error:
        message = f"The login to {name} failed: {str(error)[:500]}."
        raise SteadError(message, code="login_failed", next_step="Try again.") from None


def login_needed(name: str, error: AuthorizationRequiredError) -> SteadError:
    """Say which command gets a call through."""
    more = error.challenge.scopes if error.challenge and error.challenge.insufficient_scope else ()
    plain = [each for each in more[:10] if re.fullmatch(r"[\w.:/-]{1,200}", each, re.ASCII)]
    command = " ".join(["stead mcp login", name, *(f"--scope={each}" for each in plain)])
    message = f"The MCP server {name} needs the user to log in{' with more scopes' * bool(more)}."
    return SteadError(message, code="login_required", next_step=f"Run: {command}")


async def _challenge(server: Server, scopes: Sequence[str]) -> Challenge | None:
    """A server's refusal may be the only place that says where its metadata is."""
    method = "GET" if server.transport == "sse" else "POST"
    ping = {"jsonrpc": "2.0", "id": 0, "method": "ping"} if method == "POST" else None
    try:
        async with (
            httpx2.AsyncClient(timeout=15) as client,
            client.stream(method, server.url, json=ping, headers=server.headers) as response,
        ):
            found = Challenge.from_response(response, server.url)
    except httpx2.HTTPError as error:
        raise OAuthError(f"it could not be reached ({type(error).__name__})") from None
    if not scopes:
        return found
    wanted = " ".join([*(found.scopes if found else ()), *scopes])
    params = (found.params if found else {}) | {"error": "insufficient_scope", "scope": wanted}
    return Challenge(server_url=server.url, params=params)
