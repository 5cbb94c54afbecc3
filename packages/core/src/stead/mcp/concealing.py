"""Taking the literal secrets out of a server, and leaving references in their place."""

import re
from collections.abc import Collection

import attrs

from stead.ledger.redaction import MIN_SECRET, Redactor
from stead.mcp.servers import Server
from stead.mcp.variables import REFERENCE, as_variable
from stead.profiles import secrecy

_LABEL = re.compile(
    r"(?<!PROJECT_)KEY(?!BOARD|CLOAK|SPACE|WORD)|(?<!MAX_)TOKEN(?!IZER)|SECRET|(?<!BY)PASS|PWD"
    r"|CREDENTIAL|AUTH(?!OR(?:_|$))|COOKIE|WEBHOOK|BEARER|HEADERS|PRIVATE"
    r"|CONNECTION_STRING|(?:^|_)(?:PAT|DSN|PW|SESSION|SIG|SIGNATURE)(?:_|$)"
)
_PLACE = re.compile(
    r"(?:PATH|DIR|FILE|CREDENTIALS|URL|URI|MODE|TYPE|METHOD"
    r"|_(?:ENABLED|SCOPES?|HOST|PORT|DOMAIN|REALM|REGION|PROVIDER|SCHEME|SOURCE|USER|USERNAME))$"
)
_SWITCHES = ("", "true", "false", "0", "1", "enabled", "disabled", "required", "optional")
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)?(?:[/\\][\w.@ -]+)+[/\\]?")
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?=[A-Za-z]{0,64}\d)(?=\d{0,64}[A-Za-z])[A-Za-z0-9]{20}"
    r"|(?:sk|gh[opsu]|github_pat|glpat|xox[a-z]|ntn|hf|tvly)[-_][\w-]{8})"
)
_IN_URL = re.compile(
    r"://[^/@:\s]*:[^/\s]+@|[?&;][\w-]{0,40}(?:key|token|secret|pass|pwd)\w*=.", re.IGNORECASE
)
_SCHEME = re.compile(r" *(?:(?:Bearer|Basic|Token) +)?", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"[\w-]+=")
_FIELD = re.compile(r"[\w-]+:")
_OPAQUE = re.compile(r"(?=\S*\d)(?=\S*[A-Za-z])\S{12,}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_FLAG = re.compile(r"--(?!no-)[\w-]+")
_PLAIN_HEADER = re.compile(r"(?:ACCEPT|TYPE|AGENT|VERSION|LANGUAGE|REGION|MODE|TOOLS|TOOLSETS)$")


@attrs.define
class Concealer:
    """Works on one server. Whatever it takes gets redacted, so it leaves plain settings alone."""

    _name: str
    _taken: Collection[str]
    """The names of secrets that belong to something else."""
    _redactor: Redactor
    secrets: dict[str, str] = attrs.field(factory=dict, repr=False)

    def conceal(self, server: Server) -> Server:
        """Return a server that can be stored."""
        before = ("", *server.args)
        update = {
            "env": {key: self._variable(key, value) for key, value in server.env.items()},
            "headers": {key: self._header(key, value) for key, value in server.headers.items()},
            "args": tuple(map(self._argument, before, server.args)),
            "url": self._url(server.url),
        }
        return server.model_copy(update=update)

    def _variable(self, key: str, value: str) -> str:
        opaque = _OPAQUE.fullmatch(value) and any(secrecy.parts(key, value, in_file=True))
        return self._value(key, value, surely=bool(opaque))

    def _header(self, key: str, value: str) -> str:
        surely = len(value) >= MIN_SECRET and not _PLAIN_HEADER.search(as_variable(key))
        scheme = _leading(_SCHEME, value)
        return scheme + self._value(key, value.removeprefix(scheme), surely=surely)

    def _argument(self, before: str, word: str) -> str:
        if before in ("--header", "-H") and (start := _leading(_FIELD, word)):
            return start + self._header(start[:-1], word.removeprefix(start))
        if start := _leading(_ASSIGNMENT, word):
            return start + self._value(start.strip("-="), word.removeprefix(start))
        # A flag that is named like a secret may also be a switch, with no value.
        valued = _FLAG.fullmatch(before) and not word.startswith(("-", "@"))
        if valued or not _is_source(word):
            return self._value(before.lstrip("-") if valued else "ARGUMENT", word)
        return word

    def _url(self, url: str) -> str:
        origin = _leading(re.compile(r"https?://[^/?#@]+(?=[/?])", re.IGNORECASE), url)
        rest = url.removeprefix(origin)
        return origin + self._value("URL", rest, surely=bool(_UUID.search(rest)), path=False)

    def _value(self, key: str, value: str, *, surely: bool = False, path: bool = True) -> str:
        label = as_variable(key)
        named = surely or bool(_LABEL.search(label) and not _PLACE.search(label))
        if REFERENCE.search(value):
            return self._mixed(label, value, named=named)
        if value.strip().lower() in _SWITCHES:
            return value
        if path and not named and _PATH.fullmatch(value) and self._redactor.text(value) == value:
            return value
        return self._take(label, value) if named or self._looks_secret(value) else value

    def _mixed(self, label: str, value: str, *, named: bool) -> str:
        """Keep the references, and look at their defaults and at the text between them."""

        def literal(text: str, *, surely: bool = False) -> str:
            secret = surely or self._looks_secret(text)
            return self._take(label, text) if secret and text.strip() else text

        pieces, start = [], 0
        for match in REFERENCE.finditer(value):
            reference = match[0]
            if match["default"] and not match["default"].startswith("${"):
                reference = f"${{{match['name']}:-{literal(match['default'], surely=named)}}}"
            pieces += [literal(value[start : match.start()]), reference]
            start = match.end()
        return "".join(pieces) + literal(value[start:])

    def _looks_secret(self, text: str) -> bool:
        taken = any(each in text for each in self.secrets.values() if len(each) >= MIN_SECRET)
        known = taken or self._redactor.text(text) != text
        return bool(known or _TOKEN.search(text) or _IN_URL.search(text))

    def _take(self, label: str, value: str) -> str:
        name = stem = f"MCP_{as_variable(self._name)}_{label}"[:120]
        number = 1
        while name in self._taken or self.secrets.get(name, value) != value:
            name = f"{stem}_{(number := number + 1)}"
        self.secrets[name] = value
        return f"${{{name}}}"


def _leading(pattern: re.Pattern[str], text: str) -> str:
    """The label at the start of a text, unless it is a token that happens to look like one."""
    match = pattern.match(text)
    return match[0] if match and not _TOKEN.search(match[0]) else ""


def _is_source(word: str) -> bool:
    """A commit or an image's digest looks like a token."""
    return bool(re.fullmatch(r"(?:git\+https://)?[\w./:-]+[@#](?:sha256:)?[0-9a-f]{40,64}", word))
