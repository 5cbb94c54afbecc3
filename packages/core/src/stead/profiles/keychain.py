"""A profile's part of the operating system's keyring."""

import hashlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from stead_sdk import SteadError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

PATIENCE = 30.0
"""Seconds to wait for an answer. A locked keyring waits for a person, who may not be there."""

T = TypeVar("T")


class Keychain:
    """Entries under a service that is named for the profile's place.

    An id stored in the folder would go along with every copy of it, and so would the secrets.
    """

    def __init__(self, folder: Path) -> None:
        digest = hashlib.sha256(os.fsencode(folder.parent.resolve())).hexdigest()[:16]
        self.service = f"stead:{digest}:{folder.name}"
        self._silent = False

    def get(self, name: str) -> str | None:
        """Read an entry, if there is one."""
        return self._ask(lambda backend: backend.get_password(self.service, name))

    def set(self, name: str, value: str) -> None:
        """Write an entry, and see that it was kept."""
        self._ask(lambda backend: backend.set_password(self.service, name, value))
        if self.get(name) != value:
            raise _failed(f"The keyring did not keep {name} as it was given.")

    def remove(self, name: str) -> None:
        """Delete an entry, if there is one."""
        if self.get(name) is not None:
            self._ask(lambda backend: backend.delete_password(self.service, name))

    def _ask(self, question: "Callable[[KeyringBackend], T]") -> T:
        if find_spec("keyring") is None:
            raise _missing_extra()
        answer: Future[T] = Future()
        if not self._silent:
            threading.Thread(target=_answer, args=(question, answer), daemon=True).start()
        try:
            return answer.result(0 if self._silent else PATIENCE)
        except TimeoutError:
            self._silent = True  # One wait is enough for all of a profile's entries.
            raise _failed(f"The keyring gave no answer in {PATIENCE:g} seconds.") from None


def _answer(question: "Callable[[KeyringBackend], T]", answer: Future[T]) -> None:
    try:
        import keyring

        # Those that fail or forget everything have no priority.
        if (backend := keyring.get_keyring()).priority > 0:
            answer.set_result(question(backend))
        else:
            next_step = "Use a desktop session, or keep the secret in the file or behind a command."
            message = "This machine has no keyring."
            answer.set_exception(SteadError(message, code="no_keyring", next_step=next_step))
    except Exception as error:  # noqa: BLE001 (each backend has its own, which may quote a value)
        answer.set_exception(_failed(f"The keyring failed with {type(error).__name__}."))


def _failed(message: str) -> SteadError:
    next_step = "Unlock it and try again. `keyring diagnose` shows how it is configured."
    return SteadError(message, code="keyring_failed", next_step=next_step)


def _missing_extra() -> SteadError:
    from stead.extras import install_command

    return SteadError(
        "The keyring needs the `keyring` extra, which is not installed.",
        code="missing_extra",
        next_step=f"Run: {install_command('keyring')}",
    )
