"""Packages of an npm registry, put into a folder with no install script run."""

import base64
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from stead.dependencies.installers import (
    MAX_REQUIREMENT,
    check_index,
    failed,
    refused,
    run_installer,
    without_credentials,
)
from stead.programs import find_program
from stead_sdk import SteadError

_LOCK = "package-lock.json"
_WORD = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_PACKAGE = re.compile(rf"((?:@{_WORD}/)?{_WORD})(?:@([A-Za-z0-9^~<>=*][A-Za-z0-9^~<>=*.+| -]*))?")
_FILE = re.compile(r"\.(tgz|tar|tar\.gz)$", re.IGNORECASE)
_CONNECTION = re.compile(r"npm_config_(registry|(https?_|no)?proxy|cafile)", re.IGNORECASE)
_OFF = ("audit", "fund", "update_notifier", "bin_links", "global", "dry_run", "progress", "color")


def check_package(text: object) -> tuple[str, str]:
    """Split `name` or `name@range`. A URL, path, alias or option is refused."""
    found = isinstance(text, str) and len(text) <= MAX_REQUIREMENT and _PACKAGE.fullmatch(text)
    if not found or _FILE.search(found[0]):
        raise refused(text, "is not the name of a package in a registry", "lodash or lodash@4")
    return found[1], found[2] or "*"


def install_npm(
    packages: Iterable[str],
    folder: Path,
    *,
    like: Path | None = None,
    fresh: Iterable[str] = (),
    registry: str | None = None,
    cache: Path,
) -> dict[str, str]:
    """Make a new folder with a `node_modules`, and return the versions at the top of that.

    The packages that the folder `like` has too keep their versions, except the `fresh` ones.
    """
    wanted = dict(map(check_package, packages))
    folder.mkdir(parents=True)
    # With this file here, npm looks no further up for a project or its settings.
    (folder / "package.json").write_text(json.dumps({"private": True, "dependencies": wanted}))
    if not wanted:
        return {}
    if like is not None and (like / _LOCK).is_file():
        lock = json.loads((like / _LOCK).read_bytes())
        lock.pop("dependencies", None)  # The same again, for versions of npm before 7.
        for name in fresh:
            lock.get("packages", {}).pop(f"node_modules/{name}", None)
        (folder / _LOCK).write_text(json.dumps(lock))
    if (npm := find_program("npm")) is None:
        message = "Installing npm packages needs npm, which is not on the PATH."
        raise SteadError(message, code="missing_program", next_step="Install Node.js 20 or later.")
    variables = _variables(folder, cache)
    if registry:
        variables |= _sign_in(check_index(registry, "npm_registry"), folder)
    words = [npm, "install", "--ignore-scripts"]
    run_installer(words, folder=folder, variables=variables, index=registry)
    return _pins(folder)


def _variables(folder: Path, cache: Path) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().startswith("npm_") or _CONNECTION.fullmatch(name)
    }
    # Some versions of npm build a dependency from git in spite of --ignore-scripts.
    nothing = str(folder / "not-allowed")
    settings = dict.fromkeys(_OFF, "false") | {"git": nothing, "script_shell": nothing}
    settings |= {"allow_git": "none", "ignore_scripts": "true", "package_lock": "true"}
    settings |= {"cache": str(cache), "logs_max": "0", "loglevel": "error", "fetch_retries": "1"}
    settings |= {"omit_lockfile_registry_resolved": "true", "fetch_retry_mintimeout": "1000"}
    return kept | {f"npm_config_{name}": value for name, value in settings.items()}


def _sign_in(registry: str, folder: Path) -> dict[str, str]:
    """Credentials go by a variable, so that they reach neither a file nor a command line."""
    parts, bare = urlsplit(registry), without_credentials(registry).rstrip("/") + "/"
    variables = dict.fromkeys(("npm_config_registry", "NPM_CONFIG_REGISTRY"), bare)
    if parts.username or parts.password:
        pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        key, value = "_auth", base64.b64encode(pair.encode()).decode()
        if not (parts.username and parts.password):
            key, value = "_authToken", pair.strip(":")
        (folder / ".npmrc").write_text(f"{bare.partition(':')[2]}:{key}=${{STEAD_NPM_AUTH}}\n")
        variables["STEAD_NPM_AUTH"] = value
    return variables


def _pins(folder: Path) -> dict[str, str]:
    pins = {}
    for place, entry in json.loads((folder / _LOCK).read_bytes()).get("packages", {}).items():
        name = place.removeprefix("node_modules/")
        if "resolved" in entry:  # npm is told to leave it out for what a registry holds.
            raise failed(f"{name} would come from git, a folder or a URL, not from the registry.")
        if place and "node_modules/" not in name and (folder / place).is_dir():
            pins[name] = entry.get("version", "")
    return dict(sorted(pins.items()))
