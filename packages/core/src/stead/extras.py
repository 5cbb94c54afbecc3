"""Optional packages, and how to get one that is missing."""

import json
import shlex
import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec
from urllib.parse import urlsplit
from urllib.request import url2pathname

from stead_sdk import ToolError


def require_extra(extra: str, what: str, *modules: str) -> None:
    """Raise an error that gives the install command, unless all of `modules` can be imported."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise ToolError(
            f"{what} needs the `{extra}` extra, and {missing[0]} is not installed. "
            f"Run: {install_command(extra)}",
            code="missing_extra",
            next_step="Install it, and try again.",
        )


def install_command(extra: str) -> str:
    """Name the folder, wheel or repository that Stead came from, since it is not on PyPI."""
    if find_spec("pip"):
        words = [sys.executable, "-m", "pip", "install"]
    else:
        words = ["uv", "pip", "install", "--python", sys.executable]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    try:
        origin = json.loads(metadata.distribution("stead").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    if "url" not in origin:
        return f"{join([*words, f'.[{extra}]'])} (in a clone of Stead)"
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if origin.get("dir_info", {}).get("editable"):
        return join([*words, "--editable", f"{url2pathname(urlsplit(url).path)}[{extra}]"])
    return join([*words, f"stead[{extra}] @ {url}"])
