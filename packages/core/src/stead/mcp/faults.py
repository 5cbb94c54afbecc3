"""What went wrong with a server, and above all whether a call may have taken effect."""

import httpx2
from mcp import MCPError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from stead.gate.calling import CutOff
from stead.ledger.redaction import Redactor
from stead.mcp.calls import Call
from stead.mcp.evidence import Evidence
from stead.mcp.oauth import login_needed
from stead_sdk import FailedResult, SteadError
from stead_sdk.data import explain

_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND, -32002)
"""The last is that of a resource that does not exist."""
_TURNED_AWAY = {*range(400, 500)} - {408, 499}


def unreachable(name: str, error: BaseException, seen: Evidence, redactor: Redactor) -> SteadError:
    """Explain why a server could not be started, or asked for its tools."""
    error = _first(error)
    if isinstance(error, AuthorizationRequiredError):
        return login_needed(name, error)
    if isinstance(error, SteadError):
        return error
    message = redactor.text(f"The MCP server {name} cannot be used: {_cause(error, seen)}.")
    next_step = "Check how it is set up, and try again."
    if seen.cause.endswith(("HTTP 401", "HTTP 403")):
        next_step = "Check the token in its headers."
    elif seen.cause.endswith(("HTTP 400", "HTTP 404", "HTTP 405")):
        next_step = 'Check its url, and whether its type is "http" or the older "sse".'
    return SteadError(message + seen.tail(redactor), code="server_unavailable", next_step=next_step)


def settle(
    name: str, error: Exception, call: Call, seen: Evidence, redactor: Redactor
) -> FailedResult:
    """End a call that was sent. Unless the server turned it down, raise `CutOff`.

    Nothing here says that nothing happened, since a call can take several requests.
    """
    fault = _first(error)
    if isinstance(fault, AuthorizationRequiredError):
        needed = login_needed(name, fault)
        return FailedResult(text=f"{needed.message} {needed.next_step}")
    if isinstance(fault, SessionNotFoundError):
        return FailedResult(text=f"The MCP server {name} had ended the connection. Call again.")
    if type(fault) is MCPError and fault.code in _REFUSALS:
        return FailedResult(text=f"The MCP server {name} refused: {fault.message[:4000]}")
    if isinstance(fault, OAuthError) or (type(fault) is MCPError and call.status in _TURNED_AWAY):
        return FailedResult(text=f"The MCP server {name} refused: {_cause(fault, seen)}.")
    message = f"The MCP server {name} gave no result: {_cause(fault, seen)}."
    raise CutOff(redactor.text(message) + seen.tail(redactor, call.context)) from None


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.__cause__ if isinstance(error.__cause__, OAuthError) else error


def _cause(error: BaseException, seen: Evidence) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if seen.cause:
        said = type(error) is MCPError and error.code != types.INTERNAL_ERROR
        return f"it {seen.cause}" + (f" ({str(error)[:500]})" if said else "")
    network = error.__cause__ if isinstance(error, ConnectionClosedError) else error
    if isinstance(network, httpx2.ConnectError):
        return f"it could not be reached ({str(network)[:200]})"
    if isinstance(network, httpx2.HTTPError):  # Its words may quote a header.
        return f"the connection failed ({type(network).__name__})"
    if isinstance(error, ConnectionClosedError):
        return "the connection closed"
    if isinstance(error, ValidationError):
        return f"its answer does not follow the protocol ({explain(error)[:300]})"
    return (str(error)[:1000] or type(error).__name__).rstrip(".")
