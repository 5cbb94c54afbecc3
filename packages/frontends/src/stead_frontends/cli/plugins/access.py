"""What the commands share: the profile's plugins, and `KEY=VALUE` words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stead import InvalidInput, Runtime
from stead.installing import InstalledPlugins
from stead_frontends.cli.opening import open_runtime, place_of, warn_if_new
from stead_frontends.cli.screen import Screen


@contextmanager
def managing(screen: Screen) -> Iterator[InstalledPlugins]:
    """Open the profile without its plugins, so that none can stand in the way of its removal."""
    options = screen.options
    if options.app is None:
        warn_if_new(options)
        home, profile = place_of(options)
        # No model is called, and the user's own may be one that a plugin serves.
        runtime = Runtime("local:", home=home, profile=profile)
    else:
        runtime = open_runtime(options)
    with runtime:
        yield InstalledPlugins(runtime)


def pairs(words: Sequence[str]) -> dict[str, str]:
    """Read `KEY=VALUE` words. A value stays text."""
    found: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (key and equals) or key in found:
            fault = f"{key} is given twice." if key in found else f"{word!r:.80} is not KEY=VALUE."
            raise InvalidInput(fault, code="usage", next_step='Write each once, as in key="a b".')
        found[key] = value
    return found
