"""What a person types for a source, taken apart: a folder, or a git address, ref and sub-folder."""

import os
import re
from pathlib import Path
from urllib.parse import SplitResult, parse_qs, quote, unquote, urlsplit

import attrs

from stead.vetting.contents import is_safe
from stead_sdk import InvalidInput, NotFound

MAX_LENGTH = 2000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SCP = re.compile(r"(\w[\w.-]*@\w[\w.-]*|\w[\w-]*(\.[\w-]+)+):(?![:-])")
_REF = re.compile(r"(?!.*\.\.)\w[\w./+@-]{0,250}")
_PAGE = re.compile(r"(/[^/]+/[^/]+)/(tree|blob)/(.+)|(/.+?)/-/(tree|blob)/(.+)")
_FORMS = "Give a folder, or a git URL such as https://HOST/REPO.git@REF#subdirectory=DIR."


@attrs.frozen(kw_only=True)
class Location:
    """Where a source is."""

    address: str = attrs.field(repr=False)
    """It may hold credentials, and is given to git alone."""
    public: str
    remote: bool = True
    ref: str | None = None
    subdirectory: str = ""
    loose: bool = False
    """It came from a web page's link, where a ref with a `/` runs on into the sub-folder."""

    @property
    def shown(self) -> str:
        """A form with no credentials, which `locate` reads back."""
        if not self.remote:
            return str(Path(self.public, self.subdirectory))
        parts = {"ref": self.ref, "subdirectory": self.subdirectory}
        tail = "&".join(f"{key}={quote(value)}" for key, value in parts.items() if value)
        return f"{self.public}#{tail}" if tail else self.public

    @property
    def name(self) -> str:
        """The name of the folder, as a checkout would have it."""
        last = re.split(r"[/:\\]", (self.subdirectory or self.public).rstrip("/"))[-1]
        return unquote(last).removesuffix(".git")


def locate(
    source: str | os.PathLike[str], *, ref: str | None = None, subdirectory: str | None = None
) -> Location:
    """Understand a source. `ref` and `subdirectory` replace those that it names."""
    text = os.fspath(source).strip()
    if not text or len(text) > MAX_LENGTH or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise _invalid(f"A source is one line of 1 to {MAX_LENGTH:,} characters.")
    if "://" in text and "::" not in text.partition("://")[0]:
        found = _url(text.removeprefix("git+"))
    elif _SCP.match(text) and not os.path.lexists(text):
        address, _, fragment = text.partition("#")
        host, _, path = address.partition(":")
        path, _, pinned = path.partition("@")
        found = _pinned(f"{host}:{path}", f"{host}:{path}", pinned, fragment)
    else:
        found = _path(text, wants_git=ref is not None)
    inner = found.subdirectory if subdirectory is None else subdirectory
    inner = "/".join(part for part in inner.split("/") if part not in ("", "."))
    if inner and not is_safe(inner):
        raise _invalid(f"The sub-folder {inner!r} does not stay inside the source.")
    if (ref := ref or found.ref) and not _REF.fullmatch(ref):
        raise _invalid(f"{ref!r} is not the name of a branch, tag or commit.")
    return attrs.evolve(found, ref=ref, subdirectory=inner)


def is_protected(url: SplitResult) -> bool:
    """Whether what comes from a URL is encrypted, or stays on this machine."""
    return url.scheme not in ("http", "git") or url.hostname in _LOOPBACK


def _url(text: str) -> Location:
    try:
        url = urlsplit(text)
        _ = url.port
    except ValueError:
        raise _invalid("The URL's host or port is not valid.") from None
    if not is_protected(url):
        raise _invalid(f"Anyone on the way can alter what {url.scheme}:// sends. Use https or ssh.")
    if url.scheme not in ("https", "ssh", "file", "http", "git"):
        raise _invalid("A git URL begins with https://, ssh:// or file://.")
    user, _, host = url.netloc.rpartition("@")
    if url.scheme != "file" and (not host or "-" in (unquote(host)[0], unquote(user)[:1])):
        raise _invalid("The URL's host is not valid.")
    # Over ssh the user's name is part of the address. Over https it is often a token.
    named = f"{user.partition(':')[0]}@" if user and url.scheme == "ssh" else ""
    private, public = f"{url.scheme}://{url.netloc}", f"{url.scheme}://{named}{host}"
    page = _PAGE.fullmatch(url.path) if url.scheme in ("https", "http") else None
    if page:
        path, kind, rest = (part for part in page.groups() if part)
        ref, _, inner = unquote(rest).partition("/")
        inner = inner.rpartition("/")[0] if kind == "blob" else inner
        return Location(
            address=private + path, public=public + path, ref=ref, subdirectory=inner, loose=True
        )
    path, pinned = url.path, ""
    if not (url.scheme == "file" and Path(unquote(path)).exists()):
        path, pinned = [*re.split(r"(?<!/)@", path, maxsplit=1), ""][:2]
    return _pinned(private + path, public + path, unquote(pinned), url.fragment)


def _pinned(address: str, public: str, ref: str, fragment: str) -> Location:
    named = {key: values[-1] for key, values in parse_qs(fragment).items()}
    ref = named.get("ref") or ref or ("" if "=" in fragment else unquote(fragment))
    inner = named.get("subdirectory", "")
    return Location(address=address, public=public, ref=ref or None, subdirectory=inner)


def _path(text: str, *, wants_git: bool) -> Location:
    path = Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111 (that one raises)
    if not os.path.isdir(path):  # noqa: PTH112 (that one raises for a name that is too long)
        if "::" in text or "@" in text:  # It is not echoed, as it may hold a password.
            raise _invalid("The source is neither a folder nor a git URL that Stead accepts.")
        if os.path.lexists(path):
            raise _invalid(f"{path} is not a folder.")
        raise NotFound(f"There is no folder {path}.", next_step=_FORMS)
    bare = (path / "HEAD").is_file() and (path / "objects").is_dir() and (path / "refs").is_dir()
    if bare or wants_git:
        return Location(address=path.as_uri(), public=path.as_uri())
    return Location(address=str(path), public=str(path), remote=False)


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_source", next_step=_FORMS)
