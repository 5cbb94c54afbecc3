"""Model objects, for when a name such as `"openai:gpt-5"` is not enough."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stead.models.base import Model
    from stead.models.hosted.anthropic import Anthropic
    from stead.models.hosted.gemini import Gemini
    from stead.models.hosted.openai_chat import OpenAIChat
    from stead.models.hosted.openai_responses import OpenAIResponses
    from stead.models.local import Local
    from stead.models.mixture import Mixture

__all__ = ["Anthropic", "Gemini", "Local", "Mixture", "Model", "OpenAIChat", "OpenAIResponses"]

_MODULES = {
    "Anthropic": "hosted.anthropic",
    "Gemini": "hosted.gemini",
    "Local": "local",
    "Mixture": "mixture",
    "Model": "base",
    "OpenAIChat": "hosted.openai_chat",
    "OpenAIResponses": "hosted.openai_responses",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
