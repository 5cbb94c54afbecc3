"""Tables in the only shape that Markdown has: a grid of one-line cells."""

import copy

from bs4 import BeautifulSoup, Tag

MAX_SPAN = 100
MAX_CELLS = 100_000

_PARTS = ("thead", "tbody", "tfoot", "tr", "td", "th")
_NOT_IN_A_CELL = ("table", "pre", "h1", "h2")


def straighten(soup: BeautifulSoup) -> None:
    """Turn the tables that only lay a page out into blocks, and undo the spans of the rest."""
    for table in soup.find_all("table"):
        parts = [each for each in table.find_all(_PARTS) if each.find_parent("table") is table]
        rows = [each for each in parts if each.name == "tr"]
        is_grid = len(rows) > 1 and table.get("role") != "presentation"
        cells = sum(_span(e, "colspan", MAX_SPAN) * _span(e, "rowspan", len(rows)) for e in parts)
        if is_grid and cells <= MAX_CELLS and not table.find(_NOT_IN_A_CELL):
            _fill(soup, rows)
        else:
            for each in (table, *parts):
                each.name = "div"


def _fill(soup: BeautifulSoup, rows: list[Tag]) -> None:
    """Without this, the cells after a span would stand under the wrong headings."""
    above: dict[int, tuple[Tag, int]] = {}
    for number, row in enumerate(rows):
        grid = {column: copy.copy(cell) for column, (cell, end) in above.items() if end > number}
        column = 0
        for cell in row.find_all(("td", "th")):
            wide, tall = _span(cell, "colspan", MAX_SPAN), _span(cell, "rowspan", len(rows))
            cell.attrs = {}
            for repeat in range(wide):
                while column in grid:
                    column += 1
                grid[column] = soup.new_tag(cell.name) if repeat else cell.extract()
                above[column] = grid[column], number + tall
        row.extend([grid.get(at) or soup.new_tag("td") for at in range(max(grid, default=-1) + 1)])
    # Markdown drops the cells that stand beyond the last heading.
    missing = len(above) - len(rows[0].find_all(("td", "th")))
    rows[0].extend([soup.new_tag("th") for _ in range(missing)])


def _span(cell: Tag, name: str, limit: int) -> int:
    given = str(cell.get(name, "")).strip()[:6]
    return min(max(int(given), 1), limit) if given.isdecimal() else 1
