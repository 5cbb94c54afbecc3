"""The daemon as a user service of systemd or launchd."""

import hashlib
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Literal

from stead.daemon import units
from stead.home import DEFAULT_PROFILE, StrPath, locate_home, locate_profile
from stead.limits import check_choice
from stead.store.faults import naming_faults
from stead_sdk import InvalidInput, SteadError

System = Literal["systemd", "launchd"]
SECONDS = 90


class Service:
    """Runs `stead daemon` with this Python, from login on. Of the environment it keeps only `PATH`.

    Args:
        home: The default is `STEAD_HOME`, then the platform's data folder.
        profile: Each has a service of its own.
        app: `module:attribute`, which the service imports from the current folder.
        system: `systemd` or `launchd`. The default is this machine's.

    Attributes:
        name: The service's name, or its label.
        system: `systemd` or `launchd`.
        path: Where its file goes.
    """

    def __init__(
        self,
        home: StrPath | None = None,
        profile: str = DEFAULT_PROFILE,
        *,
        app: str | None = None,
        system: System | None = None,
    ) -> None:
        check_choice("system", system, ("systemd", "launchd"))
        self._folder, self._app = locate_profile(locate_home(home, os.environ), profile), app
        self.system, self.name = system or _native(), f"stead-{profile}"
        if self._folder.parent != locate_home(None, {}).resolve():
            self.name += f"-{hashlib.sha256(bytes(self._folder.parent)).hexdigest()[:8]}"
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.path = (
            settings / "systemd" / "user" / f"{self.name}.service"
            if self.system == "systemd"
            else Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"
        )

    def text(self) -> str:
        """Return the unit or the property list."""
        place = ["--home", str(self._folder.parent), "--profile", self._folder.name]
        place += ["--app", self._app] if self._app else []
        # With -P, no file in the working folder can stand in for a module.
        command = [sys.executable, "-P", "-m", "stead_frontends", *place, "daemon"]
        folder = Path.cwd() if self._app else Path.home()
        variables = {"PATH": os.environ.get("PATH", os.defpath)}
        for word in (*command, str(folder), *variables.values()):
            if not word.isprintable():
                message = f"{word!r:.200} has a character that a service's file cannot hold."
                raise InvalidInput(message, code="invalid_path", next_step="Use another path.")
        if self.system == "systemd":
            return units.systemd_unit(self.name, command, folder, variables)
        return units.launchd_plist(self.name, command, folder, variables, self._log)

    def install(self) -> None:
        """Write the file, and start the service afresh. A failure leaves the file as it was."""
        text = self.text()
        with naming_faults(self.path):
            before = self.path.read_bytes() if self.path.exists() else None
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(text, encoding="utf-8")
            try:
                self._start()
            except SteadError:
                self.path.unlink() if before is None else self.path.write_bytes(before)
                raise

    def uninstall(self) -> bool:
        """Stop the service and remove its file. Return whether there was one."""
        if not self.path.exists():
            return False
        if self.system == "systemd":
            _ask("systemctl", "--user", "disable", "--now", self.path.name)
        else:
            self._unload()
        with naming_faults(self.path):
            self.path.unlink()
        if self.system == "systemd":
            _ask("systemctl", "--user", "daemon-reload")
        return True

    def missing_variables(self) -> list[str]:
        """Name the models' variables that only this environment has, and the service will lack."""
        from stead.models.hosted.providers import PROVIDERS
        from stead.models.registry import KEY_VARIABLES
        from stead.profiles import Secrets
        from stead.runtime.config import load_settings, process_variables

        stored = {each.name for each in Secrets(self._folder.parent, self._folder.name).list()}
        settings = load_settings(self._folder / "config.toml")
        seen = process_variables(self._folder, settings)
        names = {*KEY_VARIABLES, *(each.url_variable for each in PROVIDERS.values())}
        names |= {"STEAD_MODEL"} if seen.get("STEAD_MODEL") != settings.model else set()
        return sorted(name for name in names - stored if seen.get(name))

    @property
    def _log(self) -> Path:
        return Path.home() / "Library" / "Logs" / f"{self.name}.log"

    @property
    def _domain(self) -> str:
        return f"gui/{Path.home().stat().st_uid}"

    def _start(self) -> None:
        if self.system == "systemd":
            _ask("systemctl", "--user", "daemon-reload")
            _ask("systemctl", "--user", "enable", self.path.name)
            _ask("systemctl", "--user", "restart", self.path.name)
        else:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            self._unload()
            _ask("launchctl", "bootstrap", self._domain, str(self.path))

    def _unload(self) -> None:
        """`bootout` can return while the service is still stopping."""
        target, deadline = f"{self._domain}/{self.name}", time.monotonic() + SECONDS
        _ask("launchctl", "bootout", target, must=False)
        while _ask("launchctl", "print", target, must=False):
            if time.monotonic() > deadline:
                raise _failed(f"launchd has not stopped {self.name}.")
            time.sleep(0.2)


def _native() -> System:
    if os.name == "nt":
        raise SteadError(
            "Stead can install a service only with systemd or launchd.",
            code="service_unsupported",
            next_step="Have the Task Scheduler run `stead daemon` at logon.",
        )
    return "launchd" if sys.platform == "darwin" else "systemd"


def _ask(*command: str, must: bool = True) -> bool:
    try:
        ended = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = getattr(error, "strerror", None) or "it did not answer"
        raise _failed(f"{command[0]} could not be run: {cause}.") from error
    if must and ended.returncode:
        said = " ".join((ended.stderr or ended.stdout).decode(errors="replace").split())[:500]
        raise _failed(f"`{shlex.join(command)}` failed: {said or ended.returncode}")
    return not ended.returncode


def _failed(message: str) -> SteadError:
    next_step = "Try it from a login session, or run `stead daemon` under a supervisor of your own."
    return SteadError(message, code="service_failed", next_step=next_step)
