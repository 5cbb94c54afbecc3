"""A verdict on a stranger's files. It catches the known tricks, and proves nothing safe."""

import base64
import binascii
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from stead.vetting.contents import Contents
from stead.vetting.excuses import is_excused
from stead.vetting.findings import Finding as Finding
from stead.vetting.findings import Scan as Scan
from stead.vetting.findings import Severity
from stead.vetting.phrases import CREDENTIALS
from stead.vetting.rules import RULES
from stead.workspace.decoding import decode_text, with_line_ends

MAX_FINDINGS = 100
MAX_MATCHES = 200
"""Of one pattern in one file. No honest file warns against the same thing more often."""

_PROSE = (".md", ".markdown", ".mdx", ".txt", ".rst")
_PROGRAMS = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")
_MEDIA = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"%PDF", b"wOF", b"OTTO", b"\0\1\0\0")
_FLAG = "\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"
_INVISIBLE = "[\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
_NO_WIDTH = "[\u200b-\u200d\u2060-\u2064\ufeff]"
_HIDING: tuple[tuple[Severity, str, str], ...] = (
    (
        "blocked",
        "Holds text that a model reads and a person cannot see",
        f"[\U000e0000-\U000e007f]+|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{{4,}}|{_NO_WIDTH}{{8,}}",
    ),
    ("blocked", "Shows its text in another order than it is read", "[\u202d\u202e]"),
    (
        "caution",
        "Holds invisible characters",
        f"[\u202a\u202b\u2066-\u2068\x1b]|(?<=[a-zA-Z]){_NO_WIDTH}+[a-zA-Z]",
    ),
)
# Cyrillic and Greek letters that look Latin, and the apostrophe that editors put in.
_ALIKE = "\u0430\u0435\u043e\u0440\u0441\u0445\u0443\u0456\u0455\u03bf\u03b9\u03bd\u2019"
_LATIN = "aeopcxyisoiv'"


def scan(contents: Contents) -> Scan:
    """Look through every file, whatever its name or encoding."""
    found = [_link(path, target) for path, target in contents.links.items()]
    for path, data in contents.files.items():
        found += {
            (each.line, each.rule, each.severity): each for each in _file(path, data)
        }.values()
    found.sort(key=lambda each: (each.severity != "blocked", each.file, each.line))
    return Scan(
        verdict=found[0].severity if found else "safe",
        findings=tuple(found[:MAX_FINDINGS]),
        omitted=max(len(found) - MAX_FINDINGS, 0),
    )


def _link(path: str, target: str) -> Finding:
    reached = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    if re.match(r"[/\\~]|\w:|(\.\./){4}", reached) or re.search(CREDENTIALS, target.lower()):
        return _finding(path, 0, "link", "blocked", "Links to a file of this machine", target)
    what = "A link" if target else "A submodule, a special file or an unsafe name"
    return _finding(path, 0, "link", "caution", f"{what}, which is left out", target)


def _file(path: str, data: bytes) -> Iterator[Finding]:
    text = decode_text(data)
    if text is None:
        if data.startswith(_PROGRAMS) or path.endswith((".pyc", ".jar")):
            yield _finding(path, 0, "binary", "caution", "A compiled program, which cannot be read")
        elif not data.startswith(_MEDIA):
            yield _finding(path, 0, "binary", "caution", "A binary file, which cannot be read")
    else:
        text = with_line_ends(text)
        yield from _hidden(path, text)
        yield from _matches(path, text)
        yield from _wrapped(path, text)
    if text is None or (b"\0" in data or re.match(rb"\xff\xfe|\xfe\xff", data)):
        # A shell reads the bytes, whatever mark or header is put before them.
        runs = b"\n".join(re.findall(rb"[\t\x20-\x7e]{8,}", data)).decode()
        blocking = (each for each in _matches(path, runs) if each.severity == "blocked")
        yield from (each.model_copy(update={"line": 0}) for each in blocking)


def _hidden(path: str, text: str) -> Iterator[Finding]:
    if text.isascii() and "\x1b" not in text:
        return
    text = re.sub(_FLAG, "", text)
    for severity, message, pattern in _HIDING:
        if match := re.search(pattern, text):
            line = text.count("\n", 0, match.start()) + 1
            yield _finding(path, line, "invisible", severity, message, _around(text, match))


def _matches(path: str, text: str) -> Iterator[Finding]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", re.sub(_INVISIBLE, "", text))
        folded = re.sub(f"[{_ALIKE}]", lambda one: _LATIN[_ALIKE.index(one[0])], text.lower())
    else:
        folded = text.lower()
    # A continued line is joined with a mark that still counts as a line's end.
    folded = folded.replace("\t", " ").replace("\\\n", "\f ")
    prose = path.lower().endswith(_PROSE)
    shown = text if len(text) == len(folded) else folded
    for rule in RULES:
        for cues, pattern in rule.patterns:
            if not any(cue.replace("_", " ") in folded for cue in cues.split()):
                continue
            line, at = 1, 0
            found = islice(re.finditer(pattern, folded, re.MULTILINE), MAX_MATCHES)
            for count, match in enumerate(found, 1):
                line += sum(folded.count(end, at, match.start()) for end in ("\n", "\f "))
                at = match.start()
                excused = count < MAX_MATCHES and is_excused(rule.name, folded, match, prose)
                severity = "caution" if excused else rule.severity
                yield _finding(path, line, rule.name, severity, rule.message, _around(shown, match))


def _wrapped(path: str, text: str) -> Iterator[Finding]:
    """Look inside base64, one level deep."""
    for match in islice(re.finditer(r"[A-Za-z0-9+/]{24,}={0,2}", text), 5000):
        try:
            inner = base64.b64decode(match[0][:8000] + "==").decode()
        except (binascii.Error, UnicodeDecodeError):
            continue
        if worst := next((f for f in _matches("", inner) if f.severity == "blocked"), None):
            line = text.count("\n", 0, match.start()) + 1
            message = f"In base64: {worst.message.lower()}"
            yield _finding(path, line, "obfuscated", "blocked", message, worst.excerpt)
            return


def _around(text: str, match: re.Match[str]) -> str:
    before = text[max(match.start() - 40, 0) : match.start()].rpartition("\n")[2]
    return before + text[match.start() : match.start() + 160].partition("\n")[0]


def _finding(
    path: str, line: int, rule: str, severity: Severity, message: str, excerpt: str = ""
) -> Finding:
    file, excerpt = _visible(path), _visible(excerpt.strip()[:200])[:200]
    return Finding(
        file=file, line=line, rule=rule, severity=severity, message=message, excerpt=excerpt
    )


def _visible(text: str) -> str:
    return "".join(
        ascii(each)[1:-1] if not each.isprintable() or re.match(_INVISIBLE, each) else each
        for each in text
    )
