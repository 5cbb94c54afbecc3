"""Reading one commit of a stranger's repository.

Nothing is checked out. The objects go into a bare repository that is thrown away, and the files
are read from there, so no hook, filter, attribute or submodule has a say.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import attrs

from stead.programs import find_program
from stead.vetting.contents import Contents, Room, is_left_out, is_safe
from stead.vetting.locations import Location
from stead_sdk import NotFound, SteadError

SECONDS = 120
MAX_DOWNLOAD = 200 << 20
_KEPT = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_QUIET = {
    "GIT_ALLOW_PROTOCOL": "https:ssh:file:http:git",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "LC_ALL": "C",
}


def read_commit(location: Location) -> tuple[Location, str, Contents]:
    """Return the location as it turned out, the commit, and its files."""
    if (program := find_program("git", outside=_project())) is None:
        step = "Install git, or download the source and give its folder."
        raise SteadError("A git URL needs git.", code="git_missing", next_step=step)
    with tempfile.TemporaryDirectory(prefix="stead-git-", ignore_cleanup_errors=True) as scratch:
        git = _Git(program, Path(scratch), location, time.monotonic() + SECONDS)
        git.run("init", "--bare", "--template=")
        if location.loose:
            location = _tightened(location, git.run("ls-remote", "origin").decode(errors="replace"))
        commit = _fetch(git, location.ref or "HEAD")
        return location, commit, _files(git, commit, location)


def _project() -> Path | None:
    """An activated environment puts a folder on the PATH that the agent may write to."""
    return Path(found).resolve() if (found := os.environ.get("VIRTUAL_ENV")) else None


def _tightened(location: Location, listing: str) -> Location:
    whole = f"{location.ref}/{location.subdirectory}/"
    names = re.findall(r"\trefs/(?:heads|tags)/(\S+)", listing)
    ref = max((name for name in names if whole.startswith(f"{name}/")), key=len, default=None)
    if ref is None:
        return location
    return attrs.evolve(location, ref=ref, subdirectory=whole[len(ref) :].strip("/"))


def _fetch(git: "_Git", ref: str) -> str:
    fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
    wanted = "FETCH_HEAD"
    try:
        git.run(*fetch, "--depth=1", "origin", ref)
    except SteadError as error:
        if error.code != "git_failed":
            raise
        if "dumb http" in error.message:
            git.run(*fetch, "origin", ref)
        elif re.fullmatch(r"[0-9a-f]{7,40}", ref):  # No server is asked for a short commit.
            git.run(*fetch, "origin", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            wanted = ref
        else:
            raise
    return git.run("rev-parse", "--verify", f"{wanted}^{{commit}}").decode().strip()


def _files(git: "_Git", commit: str, location: Location) -> Contents:
    prefix = f"{location.subdirectory}/" if location.subdirectory else ""
    within = ("--", f":(literal){prefix}") if prefix else ()
    listing = git.run("ls-tree", "-rlz", commit, *within)
    room, blobs, links = Room(location.shown), [], {}
    for entry in re.finditer(rb"(\d+) (\w+) (\w+) +(\d+|-)\t([^\0]+)", listing):
        mode, kind, name, size, path = (each.decode(errors="replace") for each in entry.groups())
        path = path.removeprefix(prefix)
        room.take(entries=0 if is_left_out(path) else 1)
        if kind == "blob" and is_safe(path) and not is_left_out(path):
            room.take(size=int(size))
            blobs.append((path, mode, name, int(size)))
        elif not is_left_out(path):
            links[path] = ""
    if prefix and not blobs:
        raise NotFound(f"{location.public} has no folder {location.subdirectory!r}.")
    stream = git.run("cat-file", "--batch", given="".join(f"{each[2]}\n" for each in blobs))
    files, at = {}, 0
    for path, mode, _, length in blobs:
        start = stream.index(b"\n", at) + 1
        data, at = stream[start : start + length], start + length + 1
        if mode == "120000":
            links[path] = data.decode(errors="replace")
        else:
            files[path] = data
    return Contents(files, frozenset(each[0] for each in blobs if each[1] == "100755"), links)


@attrs.frozen
class _Git:
    _program: str
    _scratch: Path
    _location: Location
    _deadline: float

    def run(self, *words: str, given: str = "") -> bytes:
        """Output goes to files, so that one watch on the folder's size bounds all of it."""
        source, out, said = (self._scratch / name for name in ("in", "out", "said"))
        source.write_bytes(given.encode())
        with source.open("rb") as stdin, out.open("wb") as stdout, said.open("wb") as stderr:
            process = subprocess.Popen(
                [self._program, *words],
                cwd=self._scratch,
                env=self._environment(),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,  # With no terminal, ssh cannot prompt.
            )
        try:
            self._watch(process)
        finally:
            _end(process)
        if process.returncode:
            raise self._failed(said.read_bytes()[-4000:].decode(errors="replace"))
        return out.read_bytes()

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
            if _size(self._scratch) > MAX_DOWNLOAD:
                raise Room(self._location.public).refusal(f"more than {MAX_DOWNLOAD >> 20} MiB")
            if process.returncode is None and time.monotonic() > self._deadline:
                message = f"{self._location.public} took more than {SECONDS} s to fetch."
                step = "Try again, or clone it yourself and give the folder."
                raise SteadError(message, code="timeout", next_step=step)

    def _environment(self) -> dict[str, str]:
        """The address goes in a variable: there it is no option, and other users cannot see it."""
        settings = {
            "remote.origin.url": self._location.address,
            "core.hooksPath": os.devnull,
            "core.fsmonitor": "",
            "fetch.unpackLimit": "1",
            "gc.auto": "0",
            "maintenance.auto": "false",
        }
        if self._location.address != self._location.public:
            settings["credential.helper"] = ""  # A helper would keep the password in the URL.
        variables = {
            key: value
            for key, value in os.environ.items()
            if key in _KEPT or key.startswith(("GIT_SSH", "GIT_SSL")) or not key.startswith("GIT_")
        }
        for number, (key, value) in enumerate(settings.items()):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        place = {"GIT_DIR": str(self._scratch / "git"), "GIT_CONFIG_COUNT": str(len(settings))}
        return variables | _QUIET | place

    def _failed(self, said: str) -> SteadError:
        said = re.sub(r"://[^/\s]*@", "://", said)
        if self._location.address != self._location.public:
            url = urlsplit(self._location.address)
            for secret in filter(None, [url.password or url.username]):
                said = said.replace(secret, "***").replace(unquote(secret), "***")
        cause = "".join(filter(str.isprintable, " ".join(said.split())))[:600]
        return SteadError(
            f"git could not fetch {self._location.shown}: {cause}",
            code="git_failed",
            next_step="Check the address and the ref, and that `git clone` needs no prompt for it.",
        )


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # git renames what it has finished.
                total += Path(parent, name).lstat().st_size
    return total


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
