"""MathML as TeX. As bare text, a square or a half would read as another number."""

from bs4 import BeautifulSoup, Tag

_FORMS = {
    "msup": "{%s}^{%s}",
    "msub": "{%s}_{%s}",
    "msubsup": "{%s}_{%s}^{%s}",
    "mover": r"{%s}\limits^{%s}",
    "munder": r"{%s}\limits_{%s}",
    "munderover": "{%s}_{%s}^{%s}",
    "mfrac": r"\frac{%s}{%s}",
    "mroot": "{%s}^{1/(%s)}",
}
_BETWEEN = {"mtr": " & ", "mtable": r" \\ "}


def spell_out(soup: BeautifulSoup) -> None:
    """Put each formula's TeX in its place: the author's own, where the page has kept that."""
    for each in soup.select(".katex-mathml + .katex-html"):  # The same formula, drawn.
        each.extract()
    for each in soup.find_all("math"):
        source = each.find("annotation", encoding="application/x-tex")
        text = str(each.get("alttext") or (source.get_text() if source else _tex(each)))
        each.replace_with(f"${' '.join(text.split())}$")


def _tex(tag: Tag) -> str:
    children = [each for each in tag.children if isinstance(each, Tag)]
    if not children or tag.name == "mtext":
        return tag.get_text().strip()
    parts = tuple(_tex(each) for each in children if not each.name.startswith("annotation"))
    if (form := _FORMS.get(tag.name)) and form.count("%s") == len(parts):
        return form % parts
    text = _BETWEEN.get(tag.name, " ").join(parts)
    return rf"\sqrt{{{text}}}" if tag.name == "msqrt" else text
