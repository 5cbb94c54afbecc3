"""Calling a function that a plugin provided, sync or async, for a limited time."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from stead_sdk import SteadError
from stead_sdk.data import Data, explain

D = TypeVar("D", bound=Data)


async def ask(provider: Callable[..., Any], *arguments: Any, seconds: float) -> Any:
    """Return what it returns. A plain function gets a thread, which is left behind if it is late.

    Raises:
        SteadError: Its own, or `plugin_failed` for anything else that it raised or for lateness.
    """
    with anyio.move_on_after(seconds):
        try:
            if inspect.iscoroutinefunction(provider):
                return await provider(*arguments)
            value = await anyio.to_thread.run_sync(provider, *arguments, abandon_on_cancel=True)
            return await value if inspect.isawaitable(value) else value
        except SteadError:
            raise
        except (Exception, SystemExit) as error:
            raise failed(f"It raised {error!r}.") from error
    raise failed(f"It gave no answer in {seconds:g} seconds.")


def checked(value: object, kind: type[D], limit: int) -> D:
    """Accept an answer of the right type whose JSON form has at most `limit` bytes."""
    if not isinstance(value, kind):
        raise failed(f"It returned {type(value).__name__}, not a {kind.__name__}.")
    try:
        if len(encoded := to_json(value, inf_nan_mode="null")) > limit:
            raise failed(f"Its answer is larger than {limit:,} bytes.")
        return kind.model_validate_json(encoded)
    except ValidationError as error:
        raise failed(f"Its answer is not valid: {explain(error)}.") from error
    except PydanticSerializationError as error:
        raise failed(f"Its answer has no JSON form: {error}.") from error


def failed(message: str) -> SteadError:
    """Make the error for a provider that misbehaved."""
    return SteadError(message, code="plugin_failed", next_step="Try again, or tell its author.")
