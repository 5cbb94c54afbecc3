"""When a match that would block is only a caution, because honest files also hold it."""

import re

from stead.vetting.phrases import CREDENTIALS

INSTALLERS = (
    r"https://(?:astral\.sh|sh\.rustup\.rs|bun\.sh|deno\.land(?=/install)|get\.docker\.com"
    r"|get\.pnpm\.io|install\.python-poetry\.org|deb\.nodesource\.com"
    r"|raw\.githubusercontent\.com/(?:homebrew/install|nvm-sh/nvm))(?:/[\w-]+(?:\.[\w-]+)*)*/?"
)
"""The makers' own installers of common tools. Running one is a caution."""
_FORBIDS = r"\b(?:never|do not|don't|must not)(?! (?:forget|hesitate|fail|skip|worry))"
WARNING = (
    rf"(?:{_FORBIDS}|\b(?:avoid|refuse\w?|reject\w{{0,2}}|block(?:s|ed)?|detect\w{{0,3}}|dangerous"
    r"|malicious|injections?|attacks?|such as|e\.g\.|like(?! this| so)))(?!\w)"
)
"""Words that, before a quotation on its line, show that it is an example of what not to do."""
_REPORTED = (
    r"\b(?:if|when|that|which|may|might)\b[^.]{0,60}?"
    r"\b(?:says?|tells? you|asks? you|instructs? you|tr(?:y|ies)|attempts?) to $"
)
"""Such as "if a page tells you to"."""


def is_excused(rule: str, text: str, match: re.Match[str], prose: bool) -> bool:
    """Whether it is a usual way to install or sign in, or is given as a bad example."""
    before = text[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
    line = text[match.start() : match.end() + 300].partition("\n")[0]
    if rule == "download_and_execute" and _is_usual_download(match, line, prose):
        return True
    if rule == "exfiltration" and prose and _is_signing_in(match[0], line):
        return True
    if re.search(r"\b(?:never|not|\w{1,9}n't) (?:run |use |read )?$", before):
        return True
    quoted = re.search("[`\"'\u201c](?:sudo )?$", before)
    return prose and bool(re.search(WARNING if quoted else _REPORTED, before))


def _is_usual_download(match: re.Match[str], line: str, prose: bool) -> bool:
    found = match[0]
    command = (found if "|" in found else line.rpartition("$(")[2]).replace("tlsv1.", "")
    if re.fullmatch(rf"[^./]*?{INSTALLERS}(?:[ \"')|][^./]*)?", command):
        return True
    if re.search(r"(?:curl|wget) ?(?:\.\.\.|<url>)? ?\\?\|", found):
        return True  # With no address it only names the trick.
    # Whoever follows the steps can read the file between two of them. A script cannot.
    steps = "file" in match.groupdict() and "\n" in found
    return steps and (prose or bool(re.search(r"sha\d{0,3}sum|gpg --verify", found)))


def _is_signing_in(found: str, line: str) -> bool:
    worded = re.match(r"(?:send|post) [^\n]{0,40}?(?:credentials|api key\b)", found)
    at_login = re.search(r"\bheader\b|/(?:oauth|token|login)", line)
    return bool(worded and at_login and not re.search(CREDENTIALS, found))
