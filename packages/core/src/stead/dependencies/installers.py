"""Running uv or npm, and telling what went wrong without the credentials of an index."""

import base64
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from stead_sdk import InvalidInput, SteadError

MAX_PACKAGES = 200
MAX_REQUIREMENT = 500
INSTALL_SECONDS = 900
_SHOWN = 2000


def check_index(url: str, setting: str) -> str:
    """Accept the address of an index. It is never echoed, as it may hold a password."""
    try:
        parts = urlsplit(url)
        fit = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        fit = False
    if not fit or re.search(r"\s", url) or not url.isprintable():
        raise InvalidInput(
            f"The setting {setting} is not an http or https address.",
            code="invalid_config",
            next_step=f"Correct it with `stead config set {setting} URL`.",
        )
    return url


def without_credentials(text: str, index: str | None = None) -> str:
    """Remove the user and password from every URL, and those of `index` wherever they stand."""
    parts = urlsplit(index or "")
    if secret := parts.password or parts.username:
        pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        for spelling in (base64.b64encode(pair.encode()).decode(), secret, unquote(secret)):
            text = text.replace(spelling, "****")
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def run_installer(
    words: Sequence[str], *, folder: Path, variables: Mapping[str, str], index: str | None
) -> None:
    """Run an installer to its end, or raise `install_failed` with the last of what it said."""
    name = Path(words[0]).stem
    with tempfile.TemporaryFile() as log:
        try:
            code = subprocess.run(
                words,
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=INSTALL_SECONDS,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            raise failed(f"{name} did not finish in {INSTALL_SECONDS} s.") from None
        except OSError as error:
            raise failed(f"{name} could not start: {error}.") from None
        log.seek(0)
        said = without_credentials(log.read().decode(errors="replace"), index)
    if code:
        # npm ends with advice on a log file that is not kept.
        lines = [each for each in said.splitlines() if not re.search("(?i)log files|--log", each)]
        raise failed(f"{name} could not install the packages:\n" + "\n".join(lines)[-_SHOWN:])


def failed(message: str) -> SteadError:
    """Make the error for an install that changed nothing."""
    next_step = "Nothing was changed. Check the names, the versions and the index."
    return SteadError(message, code="install_failed", next_step=next_step)


def refused(given: object, why: str, example: str) -> InvalidInput:
    """Make the error for what is not a plain package of an index."""
    return InvalidInput(
        f"{without_credentials(str(given))[:100]!r} {why}.",
        code="invalid_requirement",
        next_step=f"Give a package's name, with a version if you like: {example}.",
    )


def check_count(packages: Sequence[object]) -> None:
    """Refuse more packages than one set holds."""
    if len(packages) > MAX_PACKAGES:
        raise InvalidInput(
            f"{len(packages):,} packages were named; the limit is {MAX_PACKAGES}.",
            code="too_large",
            next_step="Name fewer.",
        )
