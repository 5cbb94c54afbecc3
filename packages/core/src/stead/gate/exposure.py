"""What a session has been exposed to, which decides what it may send unasked."""

import re
from collections.abc import Iterable, Iterator

import attrs

from stead.gate.terms import SessionPack, Subject, highest
from stead.models.messages import Part, Text
from stead_sdk.data import Json
from stead_sdk.effects import DataClass

_LINK = re.compile(r"https?://[^\s<>\"`\u3000-\u303f\uff01-\uff1f]+", re.IGNORECASE)
_ASCII_LINK = re.compile(r"https?://[!#-;=?-_a-~]+", re.IGNORECASE)
"""Chinese puts no space between a link and the next word."""
MAX_LINKS = 10
_AFTER_A_LINK = ".,;:!?)]}'*"


@attrs.define
class Exposure:
    """It only ever rises. What was read may live on in files, so a rewind lowers nothing."""

    untrusted: bool = False
    data_class: DataClass = "public"
    said: list[str] = attrs.Factory(list)
    """The user's own words."""
    links: set[str] = attrs.Factory(set)
    """Those that searches have returned."""
    pack: SessionPack | None = None

    def take_in(self, parts: Iterable[Part], data_class: DataClass | None) -> None:
        """Note content that has entered the session."""
        self.data_class = highest(self.data_class, data_class or "internal")
        for part in parts:
            self.untrusted |= part.origin.untrusted
            if isinstance(part, Text) and part.origin.source == "user":
                self.said.append(part.text)

    def follows_link(self, subject: Subject, given: Json, schema: Json) -> bool:
        """Whether a call only reads links that it was handed, with no room for words of its own."""
        wanted = set(subject.destinations)
        if subject.effect != "read" or not wanted <= {*self.links, *self._links_said()}:
            return False
        properties = schema.get("properties", {})
        return all(
            _is_choice(properties.get(name, {}), schema) or _is_mute(value, wanted)
            for name, value in given.items()
        )

    def links_in(self, text: str) -> tuple[str, ...]:
        """Those of the links that it was handed which some text passes on."""
        return tuple(sorted(each for each in {*self.links, *self._links_said()} if each in text))

    def _links_said(self) -> Iterator[str]:
        for text in self.said:
            for link in (*_LINK.findall(text), *_ASCII_LINK.findall(text)):
                # The punctuation after a link may be the sentence's or its own.
                shortest = max(len(link.rstrip(_AFTER_A_LINK)), len(link) - 4)
                yield from (link[:end] for end in range(shortest, len(link) + 1))


def _is_choice(field: Json, schema: Json) -> bool:
    field = schema.get("$defs", {}).get(field.get("$ref", "").rpartition("/")[2], field)
    if branches := field.get("anyOf"):
        return all(each.get("type") == "null" or _is_choice(each, schema) for each in branches)
    return "enum" in field or "const" in field


def _is_mute(value: object, links: set[str]) -> bool:
    if isinstance(value, list):
        listed = [each for each in value if isinstance(each, str) and each in links]
        return len(value) == len(set(listed)) <= MAX_LINKS
    if isinstance(value, str):
        return value in links
    return value is None or (isinstance(value, int) and abs(value) <= 1_000_000)
