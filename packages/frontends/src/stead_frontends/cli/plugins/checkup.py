"""The part of `doctor` that is about plugins."""

from collections.abc import Iterator
from typing import Any

import attrs

from stead import Runtime
from stead.installing import InstalledPlugins, PluginInfo
from stead_frontends.cli.text import brief


@attrs.define
class PluginCheckup:
    """What was found. A fault in a plugin that is turned off harms nothing."""

    _enabled: list[PluginInfo] = attrs.Factory(list)

    @property
    def ok(self) -> bool:
        return not any(each.problem for each in self._enabled)

    def read(self, runtime: Runtime) -> None:
        """Check each plugin's files against their digests."""
        self._enabled = [each for each in InstalledPlugins(runtime).list() if each.enabled]

    def report(self, *, shareable: bool) -> dict[str, Any]:
        """The findings as JSON. Only counts and codes are shared."""
        problems = [
            {"code": each.problem.code} if shareable else {"name": each.name, **dict(each.problem)}
            for each in self._enabled
            if each.problem
        ]
        return {"plugins": {"enabled": len(self._enabled), "problems": problems}}

    def rows(self) -> Iterator[tuple[str, str, str]]:
        """The findings as a heading, a text and a style."""
        if sound := [each.name for each in self._enabled if not each.problem]:
            yield "Plugins", f"ok: {', '.join(sound)}", "green"
        for each in self._enabled:
            if fault := each.problem:
                yield "Plugins", f"{each.name}: {brief(fault.message, 400)} [{fault.code}]", "red"
                yield "Next", fault.next_step, ""
