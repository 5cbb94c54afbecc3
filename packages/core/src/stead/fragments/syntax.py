"""Finding the fragments in Markdown. Whatever is code, or may be, is left alone."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

import attrs

OPENING = "{{stead:"
_FRAGMENT = re.compile(r"(?<!\\)\{\{stead:([a-z]{1,20})(?: +([^\s{}`]{1,100}))? ?\}\}")


@attrs.frozen
class Fragment:
    """Such as `{{stead:script weather}}`, and where it stands."""

    start: int
    end: int
    kind: str
    argument: str

    @property
    def written(self) -> str:
        """Its usual spelling."""
        return OPENING + f"{self.kind} {self.argument}".strip() + "}}"


def find_fragments(text: str) -> list[Fragment]:
    """List those that stand in prose, in order."""
    if OPENING not in text:
        return []
    return [
        Fragment(match.start(), match.end(), match[1], match[2] or "")
        for paragraph in _paragraphs(text)
        for start, end in _outside_spans(text, *paragraph)
        for match in _FRAGMENT.finditer(text, start, end)
    ]


def fragments_within(whole: str, part: str) -> list[Fragment]:
    """Those of an excerpt, judged by the whole, in which a fence may have opened earlier."""
    if OPENING not in part or (at := whole.find(part)) < 0:
        return []
    inside = (f for f in find_fragments(whole) if at <= f.start and f.end <= at + len(part))
    return [attrs.evolve(each, start=each.start - at, end=each.end - at) for each in inside]


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    from markdown_it import MarkdownIt

    # With HTML on, a fence that follows a tag such as <example> would not count as one.
    parser = MarkdownIt("commonmark", {"html": False}).disable(["reference", "inline"])
    starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text)), len(text)]
    for token in parser.parse(text):
        if token.type == "inline" and token.map:
            yield starts[token.map[0]], starts[token.map[1]]


def _outside_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The stretches of a paragraph between its code spans."""
    runs = list(re.compile("`+").finditer(text, start, end))
    by_length = defaultdict(list)
    for run in runs:
        by_length[len(run[0])].append(run.start())
    at = start
    for run in runs:
        if run.start() < at:
            continue
        length = len(run[0]) - _escaped(text, at, run.start())
        closers = by_length[length]
        if (index := bisect_right(closers, run.start())) < len(closers):
            yield at, run.start()
            at = closers[index] + length
    yield at, end


def _escaped(text: str, start: int, position: int) -> bool:
    first = position
    while first > start and text[first - 1] == "\\":
        first -= 1
    return (position - first) % 2 == 1
