"""Which packages a command would download and run."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Literal

import attrs

_NPM_RUNNERS = ("npx", "bunx", "pnpx", "npm exec", "npm x", "bun x", "pnpm dlx", "yarn dlx")
_PYPI_RUNNERS = ("uvx", "uv tool run", "uv run", "pipx run")
_SHELLS = ("sh", "bash", "zsh", "dash", "fish", "cmd", "wsl", "powershell", "pwsh")
_NPM_VALUED = re.compile(
    r"-[cw]|--(?:call|workspace|registry|cache|prefix|userconfig|loglevel|node-options"
    r"|script-shell|tag|before|omit|include)"
)
_PYPI_VALUED = re.compile(
    r"-[pifcbPC]|--(?:python(?:-preference|-platform)?|(?:default-|extra-)?index(?:-url|-strategy)?"
    r"|find-links|(?:build-)?constraints?|overrides?|env-file|directory|project|config-file|color"
    r"|cache-dir|with-(?:editable|requirements)|\w+(?:-\w+)*-package|resolution|prerelease"
    r"|exclude-newer|link-mode|keyring-provider|config-settings?|allow-insecure-host|pip-args"
    r"|extra|group|fork-strategy|torch-backend)"
)
_NPM_SPEC = re.compile(r"((?:@[\w.~-]+/)?\w[\w.~-]*)(?:@([^/:]*))?")


@attrs.frozen
class Package:
    """A package in a registry. With no version, any may be fetched."""

    ecosystem: Literal["npm", "PyPI"]
    name: str
    version: str | None = None

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


def packages_of(words: Sequence[str]) -> list[Package | None]:
    """Read a command line. None stands for a package that comes from a URL or a path."""
    words = _unwrapped(words)
    for start, word in enumerate(words):
        for runner in (*_NPM_RUNNERS, *_PYPI_RUNNERS):
            program, *verbs = runner.split()
            npm = runner in _NPM_RUNNERS
            if _program(word) == program and (given := _past(verbs, words[start + 1 :], npm=npm)):
                # What `uv run` runs is the user's own, and only its `--with` is fetched.
                specs = _specs(given, npm=npm, named=runner == "uv run")
                return [*map(_npm if npm else _pypi, specs)]
    return []


def _past(verbs: list[str], words: Sequence[str], *, npm: bool) -> list[str]:
    """Take a runner's verbs out, or return nothing if it has others. Options may precede them."""
    options, remaining = list[str](), iter(words)
    for verb in verbs:
        while (word := next(remaining, "")).startswith("-"):
            valued = word == "--package" or (_NPM_VALUED if npm else _PYPI_VALUED).fullmatch(word)
            options += [word, next(remaining, "")] if valued else [word]
        if word != verb:
            return []
    return [*options, *remaining]


def _program(word: str) -> str:
    return re.sub(r"(?:\.cmd|\.exe|-cli\.js)$", "", PureWindowsPath(word).name.lower())


def _unwrapped(words: Sequence[str]) -> Sequence[str]:
    """A shell is given the real command as one word."""
    shell = words and _program(words[0]) in _SHELLS
    try:
        split = (shlex.split(each) if " " in each else [each] for each in words)
        return [word for each in split for word in each] if shell else words
    except ValueError:
        return " ".join(words).split()


def _specs(words: Sequence[str], *, npm: bool, named: bool) -> Iterator[str]:
    instead = ("-p", "--package") if npm else ("--from", "--spec")
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-"):
            if not named:
                yield word
            return
        flag, equals, value = word.partition("=")
        besides = not npm and flag in ("-w", "--with")
        valued = (_NPM_VALUED if npm else _PYPI_VALUED).fullmatch(flag)
        if not equals and (flag in instead or besides or valued):
            value = next(remaining, "")
        named |= flag in instead
        if besides:
            yield from re.split(r",(?=\s*[A-Za-z])(?![^\[]*\])", value)
        elif flag in instead:
            yield value


def _npm(spec: str) -> Package | None:
    match = _NPM_SPEC.fullmatch(spec.rpartition("@npm:")[2])
    if match is None or spec.endswith(".tgz"):
        return None
    exact = re.fullmatch(r"[=v]?(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)", match[2] or "")
    return Package("npm", match[1], exact[1] if exact else None)


def _pypi(spec: str) -> Package | None:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    try:
        found = Requirement(re.sub(r"@(?=\d)", "==", spec.strip().removesuffix("@latest")))
    except InvalidRequirement:
        return None
    if found.url or spec.endswith((".whl", ".tar.gz")):
        return None
    exact = [e.version for e in found.specifier if e.operator == "==" and "*" not in e.version]
    return Package("PyPI", canonicalize_name(found.name), exact[0] if exact else None)
