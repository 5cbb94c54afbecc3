"""Keeping a window's cookies and passwords out of what the model and the ledger are given."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from stead.browser.jars import Cookie, Jar
from stead.ledger.redaction import MIN_SECRET, Redactor

MIN_PASSWORD = 4
MAX_KEPT = 1000
"""Values that are no longer current. A page can make up new ones without end."""
_TOKEN = re.compile(r"[\w.+/=-]{20,}", re.ASCII)


class Secrecy:
    """The runtime's redactor is not told: one site's cookie would garble every session's text."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, None]] = {}
        self._redactor = Redactor()

    def learn_jar(self, jar: Jar) -> None:
        """Add an account's cookies, and whatever looks like a token in its storage."""
        stored = " ".join(each.model_dump_json(exclude={"origin"}) for each in jar.origins)
        tokens = [each for each in _TOKEN.findall(stored) if re.search(r"\d", each)]
        self._learn("token", tokens[:MAX_KEPT])
        self.learn_cookies(jar.cookies)

    def learn_cookies(self, cookies: Iterable[Cookie]) -> None:
        """Add cookies, as they are stored and as a site would decode them."""
        found = [
            spelling
            for each in cookies
            for spelling in (each.value, each.value.strip('"'), unquote(each.value).strip('"'))
            # A cookie that only names its site would hide from a person where they are.
            if len(spelling) >= MIN_SECRET and spelling not in f"https://www.{_site(each)}/"
        ]
        self._learn("cookie", found)

    def learn_passwords(self, values: Iterable[str]) -> None:
        """Add what password fields hold, also with its spaces as a snapshot gives them."""
        spellings = (each for value in values for each in (value, " ".join(value.split())))
        self._learn("password", [each for each in spellings if len(each) >= MIN_PASSWORD])

    def clean(self, text: str, *, short: bool = True) -> str:
        """Replace each secret with a marker, before any cutting. A `short` one goes as a word."""
        text = self._redactor.text(text)
        for each in self._known.get("password", ()) if short else ():
            if len(each) < MIN_SECRET:
                text = re.sub(rf"(?<!\w){re.escape(each)}(?!\w)", "[REDACTED:PASSWORD]", text)
        return text

    def found_in(self, text: str) -> list[str]:
        """The secrets that a text holds."""
        return [each for kind in self._known.values() for each in kind if each in text]

    def _learn(self, label: str, current: list[str]) -> None:
        known = self._known.get(label, {})
        if all(each in known for each in current):
            return
        fresh = dict.fromkeys(current)
        past = [each for each in known if each not in fresh]
        self._known[label] = dict.fromkeys(past[-MAX_KEPT:]) | fresh
        self._redactor = Redactor()
        self._redactor.learn((name, each) for name, kind in self._known.items() for each in kind)


def _site(cookie: Cookie) -> str:
    return cookie.domain.lstrip(".").removeprefix("www.")
