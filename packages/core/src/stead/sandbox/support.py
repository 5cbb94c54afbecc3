"""Whether commands can be confined on this system."""

import sys
from collections.abc import Collection
from pathlib import Path

from stead_sdk import SteadError
from stead_sdk.data import Data


class SandboxStatus(Data):
    """What `status` found."""

    available: bool
    """Commands can be confined here. If not, each one asks a person."""
    mechanism: str = ""
    """What confines them."""
    verified: bool = False
    """Stead's tests have run on this kind of system, and a trial command just ran confined."""
    reason: str = ""
    """Why confinement is not available, or not verified."""


def status() -> SandboxStatus:
    """Say whether commands can be confined here. The first call runs a trial command."""
    return status_for(())


def require_confinement(what: str) -> None:
    """Refuse something that must never run unconfined, where it would have to."""
    if not (found := status()).available:
        raise SteadError(
            f"{what} runs only in the sandbox, which is not available here: {found.reason}.",
            code="confinement_unavailable",
            next_step="Use Linux 5.19 or later with Landlock on, or macOS.",
        )


def status_for(writable: Collection[Path]) -> SandboxStatus:
    """Say whether a command that may change these folders can be confined."""
    if sys.platform == "linux":
        from stead.sandbox.linux import examine

        return examine(writable)
    elif sys.platform == "darwin":  # noqa: RET505 - mypy skips only whole branches
        from stead.sandbox.seatbelt import examine

        return examine()
    else:
        return SandboxStatus(available=False, reason="Stead has a sandbox only on Linux and macOS")
