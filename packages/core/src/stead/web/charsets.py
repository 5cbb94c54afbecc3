"""Bytes from the web as text, whatever their labels claim."""

import codecs
import re
from contextlib import suppress

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WESTERN = "cp1252"
# Browsers read each of these labels as a wider encoding, and pages rely on that.
_WIDER = {
    "ascii": _WESTERN,
    "iso8859-1": _WESTERN,
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "big5": "cp950",
    "utf-16": "utf-16-le",
}
# Labels that pages use, and that Python does not know.
_ALIASES = (
    (r"sjis|windows-31j", "cp932"),
    (r"(?:win(?:dows)?|dos|cp)[-_]?(\d{3,4})", r"cp\1"),
    (r"(?:cs)?iso[-_]?8859[-_]?(\d{1,2})(?:-?[ie])?", r"iso8859-\1"),
    (r"logical|visual", "iso8859-8"),
    (r"csgb2312|gb_2312(?:-80)?", "gbk"),
    (r"(?:cn|x)-big5", "big5"),
    (r"cseuckr|ks_c_5601-1989|ksc_5601", "cp949"),
    (r"cseucpkdfmtjapanese", "euc_jp"),
    (r"koi8?", "koi8-r"),
    (r"koi8-ru", "koi8-u"),
    (r"mac-ukrainian", "mac-cyrillic"),
)
# Python also has codecs, such as punycode and unicode_escape, that are no charsets.
_CHARSETS = re.compile(r"utf-(8|16|32).*|cp\d+|iso(8859|2022).+|(gb|big5|euc_|koi8|mac-|shift_).*")
_META = re.compile(rb"""(?i)<meta\s[^<>]{0,500}?charset\s{0,9}=\s{0,9}["']?([\w.:-]{1,40})""")
_XML = re.compile(rb"""\s*<\?xml[^>]{0,100}?encoding=["']([\w.:-]{1,40})""")


def decode(content: bytes, label: str | None, is_html: bool) -> str:
    """Go by a byte order mark, the header's `label`, the document's own, and then by a guess."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return content.decode(encoding, "replace")
    labels = [*filter(None, (_encoding(label), _own_label(content, is_html)))]
    # Servers add a Western label to anything, and any bytes can be read by it.
    specific = [each for each in labels if each != _WESTERN]
    specific += ["euc_jis_2004"] * ("euc_jp" in specific)  # It has ① and the like.
    if len(_sequences(content)) >= 8:  # No other encoding makes so much valid UTF-8 by chance.
        specific.insert(0, "utf-8")
    for encoding in (*specific, "utf-8"):
        with suppress(UnicodeError):
            return content.decode(encoding)
    for encoding in (*specific, "utf-8"):
        if _is_mostly_right(text := content.decode(encoding, "replace")):
            return text
    if labels == [_WESTERN] * 2:
        return content.decode(_WESTERN, "replace")
    return content.decode(_guess(content, western=_WESTERN in labels), "replace")


def _encoding(label: str | None) -> str | None:
    if not label:
        return None
    label = label.lower().removeprefix("x-")
    known = (found.expand(name) for form, name in _ALIASES if (found := re.fullmatch(form, label)))
    try:
        name = codecs.lookup(next(known, label)).name
    except LookupError:
        return None
    name = _WIDER.get(name, name)
    return name if _CHARSETS.fullmatch(name) else None


def _own_label(content: bytes, is_html: bool) -> str | None:
    start = content[:65_536]
    markup = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", start) if is_html else b""
    found = _META.search(markup) or _XML.match(start)
    encoding = _encoding(found[1].decode()) if found else None
    # A label that could be read as ASCII is not in a wide encoding, whatever it says.
    return None if encoding and encoding.startswith(("utf-16", "utf-32")) else encoding


def _sequences(content: bytes) -> str:
    """The characters beyond ASCII at the start, if all of that is UTF-8."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(content[:200_000])
    except UnicodeError:
        return ""
    return re.sub(r"[\0-\x7f]+", "", text)


def _is_mostly_right(text: str) -> bool:
    """A stray byte must not turn a whole page into another encoding."""
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return text.count("\ufffd") * 4 <= beyond_ascii


def _guess(content: bytes, *, western: bool) -> str:
    from stead.workspace.guessing import likely_encodings

    # Markup is often one long line, and the guess looks only at the start of each.
    lines = content[:1_000_000].replace(b"<", b"\n")
    # A Western label is believed unless the text is mostly runs of bytes that no such language has.
    if western:
        in_runs = sum(map(len, re.findall(rb"(?:[\x80-\xff][\x40-\xff]){3,}", lines)))
        if in_runs * 2 <= len(re.findall(rb"[\x80-\xff]", lines)):
            return _WESTERN
    if lines.isascii():
        return _WESTERN
    guess = next(likely_encodings(lines), _WESTERN)
    return _WIDER.get(guess, guess)
