import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from fpdf import FPDF
from pypdf import PageObject, PdfWriter

from backend.core.contract.errors import InputError
from backend.core.contract.settings import Upload
from backend.core.data.reading import read_document


def word(*paragraphs):
    document = docx.Document()
    for inner in paragraphs:
        document.element.body.append(parse_xml(f"<w:p {nsdecls('w')}>{inner}</w:p>"))
    document.add_table(1, 2).cell(0, 1).text = "A cell."
    document.save(file := io.BytesIO())
    return file.getvalue()


def pdf(*pages, password=None):
    document = FPDF()
    document.set_font("helvetica")
    for lines in pages:
        document.add_page()
        for i, line in enumerate(lines):
            document.text(20, 20 + 10 * i, line)
    if password is None:
        return bytes(document.output())
    writer = PdfWriter(clone_from=io.BytesIO(document.output()))
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", content)
    return file.getvalue()


def test_word_runs_join_and_tracked_changes_count_as_accepted():
    content = word(
        "<w:r><w:t>Hel</w:t></w:r><w:r><w:t>lo</w:t><w:tab/><w:t>well</w:t><w:noBreakHyphen/></w:r>"
        "<w:del><w:r><w:delText>worn</w:delText></w:r></w:del><w:ins><w:r><w:t>read</w:t></w:r></w:ins>",
        "<w:moveFrom><w:r><w:t>Moved.</w:t></w:r></w:moveFrom>"
        "<w:hyperlink><w:r><w:t>A link.</w:t></w:r></w:hyperlink>",
    )
    text, notes = read_document(Upload("essay.DOCX", content))
    assert sorted(filter(None, text.splitlines())) == ["A cell.", "A link.", "Hello well-read"]
    assert "footnotes" in notes[0]


def test_a_pdf_loses_its_margins_and_broken_words_are_mended():
    bodies = [["An exam-", "ple of a well-"], ["known thing."], [], ["It is well and truly known."]]
    pages = [body and [f"My thesis, page {n}", *body, str(n)] for n, body in enumerate(bodies, 1)]
    text, notes = read_document(Upload("thesis.pdf", pdf(*pages)))
    assert " ".join(text.split()) == "An example of a well-known thing. It is well and truly known."
    assert notes == [
        "Pages with no text to read, scans perhaps (1): 3.",
        "Page numbers and running heads left out: 6 lines.",
    ]


@pytest.mark.parametrize("hyphen", ["-", "\u2010", "\u00ad"])
def test_a_pdfs_ligatures_and_hyphens_become_plain_letters(monkeypatch, hyphen):
    typeset = f"A diﬃ{hyphen}\ncult eﬀusion, ﬁve cm² of ﬂuid."
    monkeypatch.setattr(PageObject, "extract_text", lambda page: typeset)
    text = read_document(Upload("a.pdf", pdf(["Any."])))[0]
    assert text == "A difficult effusion, five cm² of fluid."


def test_a_pdf_that_only_forbids_editing_is_read():
    assert read_document(Upload("a.pdf", pdf(["Open."], password="")))[0] == "Open."


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("scan.pdf", pdf([]), "holds no text"),
        ("locked.pdf", pdf(["Secret."], password="x"), "protected by a password"),
        ("torn.pdf", pdf(["Torn."])[:300], "not a PDF, or it is damaged"),
        ("torn.docx", word()[:900], "not a Word document"),
        ("other.odt", zipped("<a/>"), "not a Word document"),
        ("huge.docx", zipped(" " * 3_000_000), "PAPERPLAY_MAX_UNPACKED_MB"),
        ("long.pdf", pdf(["word " * 30]), "PAPERPLAY_MAX_UPLOADED_TEXT"),
        ("old.doc", b"\xd0\xcf\x11\xe0 and more", "Save it as docx"),
        ("rich.rtf", b"{\\rtf1 Hello}", "Save it as docx"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_an_unreadable_document_is_named(name, content, message, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_MAX_UNPACKED_MB", "2")
    monkeypatch.setenv("PAPERPLAY_MAX_UPLOADED_TEXT", "100")
    with pytest.raises(InputError, match=message):
        read_document(Upload(name, content))
