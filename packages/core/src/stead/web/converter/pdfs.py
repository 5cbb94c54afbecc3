"""The text of a PDF."""

import time
from contextlib import closing

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from .document import MAX_TEXT, Document, Unreadable

MAX_PAGES = 2000
SECONDS = 20
"""After this the pages so far are returned, well before the process would be killed."""


def read_pdf(content: bytes) -> Document:
    """Read page after page, and say which were not read."""
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable("The PDF is encrypted, and cannot be opened without a key.") from None
        raise Unreadable("The PDF is damaged or cut short, and cannot be opened.") from None
    with closing(document):
        total, title = len(document), _title(document)
        pages: list[str] = []
        deadline, size = time.monotonic() + SECONDS, 0
        while len(pages) < min(total, MAX_PAGES) and size <= MAX_TEXT:
            pages.append(_text(document, len(pages)))
            size += len(pages[-1])
            if time.monotonic() > deadline:
                break
    if not any(pages):
        raise Unreadable(
            f"The PDF has no text in the {len(pages):,} page(s) read. "
            "It is probably scanned, and needs OCR."
        )
    notes = []
    if len(pages) < total:
        notes.append(f"Only the first {len(pages):,} of its {total:,} pages were read.")
    parts = (
        f"[Page {number} of {total}]\n{text or '[No text. It may be scanned.]'}"
        for number, text in enumerate(pages, 1)
    )
    return Document(title, "\n\n".join(parts), notes)


def _title(document: pdfium.PdfDocument) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeError:
        return ""


def _text(document: pdfium.PdfDocument, index: int) -> str:
    try:
        with closing(document[index]) as page, closing(page.get_textpage()) as letters:
            text: str = letters.get_text_bounded()
    except pdfium.PdfiumError:
        return "[This page is damaged.]"
    # pdfium marks a hyphen at a line's end with \x02, and it may be a real one, or a minus.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\x02", "-\n").strip()
