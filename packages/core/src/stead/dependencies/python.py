"""Python packages, put into a folder by uv. Only wheels are taken, so no install script runs."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from stead.dependencies.installers import (
    MAX_REQUIREMENT,
    check_count,
    check_index,
    refused,
    run_installer,
)
from stead.extras import install_command
from stead.limits import check_list
from stead.programs import find_program
from stead.sandbox.launcher.removal import remove_tree
from stead_sdk import SteadError

_EXAMPLE = "pandas or 'pandas>=2'"
_FILE = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)$", re.IGNORECASE)
_CONNECTION = ("UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES")
_INDEX = ("UV_DEFAULT_INDEX", "UV_INDEX_URL")


def check_requirement(text: object) -> Requirement:
    """Accept a name with extras, versions and markers, but no URL, path or option."""
    if not isinstance(text, str) or len(text) > MAX_REQUIREMENT or not text.isprintable():
        raise refused(text, f"is not one line of up to {MAX_REQUIREMENT} characters", _EXAMPLE)
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError):
        raise refused(text, "is not the name of a package in an index", _EXAMPLE) from None
    # uv takes a bare `x.whl` for a file, and expands variables in a file of requirements.
    if requirement.url or _FILE.search(requirement.name) or "${" in text:
        raise refused(text, "names a URL or a file, and only an index is used", _EXAMPLE)
    return requirement


def install_python(
    requirements: Iterable[str],
    folder: Path,
    *,
    constraints: Iterable[str] = (),
    index: str | None = None,
    cache: Path | None = None,
    bytecode: bool = False,
) -> dict[str, str]:
    """Install for this interpreter into a new folder for `sys.path`. A failure leaves no folder.

    Args:
        requirements: With none, the folder is left empty and uv is not needed.
        folder: It must not exist yet.
        constraints: Versions to keep to, for the packages that turn out to be needed.
        index: Used in place of PyPI.
        cache: Where uv keeps its downloads. By default it keeps none.
        bytecode: Compile the modules now, since a confined process cannot store that.

    Returns:
        The version of every package that is now in the folder, by its normalised name.
    """
    wanted = [str(check_requirement(each)) for each in check_list(requirements, "requirements")]
    check_count(wanted)
    limits = [str(check_requirement(each)) for each in check_list(constraints, "constraints")]
    folder = folder.absolute()
    folder.mkdir(parents=True)
    try:
        if wanted:
            options = ["--target", str(folder), *["--compile-bytecode"] * bytecode]
            options += ["--cache-dir", str(cache.absolute())] if cache else ["--no-cache"]
            _run_uv(wanted, limits, options, index)
    except BaseException:
        remove_tree(str(folder))
        raise
    found = metadata.distributions(path=[str(folder)])
    return dict(sorted((str(canonicalize_name(each.name)), each.version) for each in found))


def _run_uv(wanted: list[str], limits: list[str], options: list[str], index: str | None) -> None:
    kept = _CONNECTION if index else _CONNECTION + _INDEX
    variables = {k: v for k, v in os.environ.items() if k in kept or not k.startswith("UV_")}
    if index:  # Not an argument, which every user of the machine could read.
        variables["UV_DEFAULT_INDEX"] = check_index(index, "python_index")
    words = [_find_uv(), "pip", "install", "--no-config", "--no-build", "--no-python-downloads"]
    words += ["--quiet", "--color", "never", "--python", sys.executable, *options]
    with tempfile.TemporaryDirectory(prefix="stead-") as empty:
        for option, lines in (("requirements", wanted), ("constraints", limits)):
            if lines:
                Path(empty, f"{option}.txt").write_text("\n".join(lines), encoding="utf-8")
                words += [f"--{option}", f"{option}.txt"]
        used = next((variables[name] for name in _INDEX if name in variables), None)
        run_installer(words, folder=Path(empty), variables=variables, index=used)


def _find_uv() -> str:
    try:
        from uv import find_uv_bin

        return find_uv_bin()
    except (ImportError, FileNotFoundError):
        if found := find_program("uv"):
            return found
    raise SteadError(
        "Installing Python packages needs uv, which is neither installed nor on the PATH.",
        code="missing_extra",
        next_step=f"Run: {install_command('uv')}",
    )
