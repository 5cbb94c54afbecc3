"""The texts that tell systemd and launchd how to run the daemon."""

import plistlib
from collections.abc import Mapping, Sequence
from pathlib import Path

STOP_SECONDS = 40
"""More than the grace that a running tool gets."""


def systemd_unit(
    name: str, command: Sequence[str], folder: Path, variables: Mapping[str, str]
) -> str:
    """In a unit `%` starts a specifier, and in its command's arguments `$` a variable."""
    words = [_quoted(word.replace("$", "$$")) for word in command]
    if "$" in command[0]:  # The program's path is taken as it is, and its argv[0] is not.
        words.insert(0, _quoted(f"@{command[0]}"))
    lines = [
        "[Unit]",
        f"Description=Stead's daemon ({name})",
        "",
        "[Service]",
        f"ExecStart={' '.join(words)}",
        # It takes no quotes. The slash keeps a last space or backslash from being syntax.
        f"WorkingDirectory={str(folder).replace('%', '%%').rstrip('/')}/",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in variables.items()),
        "Restart=on-failure",
        "RestartSec=10",
        "KillMode=mixed",
        f"TimeoutStopSec={STOP_SECONDS}",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def launchd_plist(
    name: str, command: Sequence[str], folder: Path, variables: Mapping[str, str], log: Path
) -> str:
    """A launch agent that starts at login, and again after a failure."""
    fields = {
        "Label": name,
        "ProgramArguments": [*command],
        "WorkingDirectory": str(folder),
        "EnvironmentVariables": dict(variables),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": STOP_SECONDS,
        "StandardOutPath": str(log),
        "StandardErrorPath": str(log),
    }
    return plistlib.dumps(fields).decode()


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
