"""Texts saved in the formats that people have. Each function returns the bytes of a file."""

import csv
import io
import json
import zipfile
from html import escape

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tagged(texts, opening="<p>", closing="</p>"):
    return "\n".join(opening + escape(text) + closing for text in texts)


def as_lines(texts):
    return "".join(text + "\n" for text in texts).encode()


def as_csv(texts, **others):
    content = io.StringIO()
    csv.writer(content).writerows(
        [("id", "text", *others), *zip(range(len(texts)), texts, *others.values(), strict=True)]
    )
    return content.getvalue().encode()


def as_jsonl(texts, **others):
    rows = zip(range(len(texts)), texts, *others.values(), strict=True)
    return as_lines(json.dumps(dict(zip(("id", "text", *others), row, strict=True))) for row in rows)


def as_parquet(texts, rows_a_group=None, **others):
    import pyarrow.parquet

    content = io.BytesIO()
    pyarrow.parquet.write_table(
        pyarrow.table({"id": range(len(texts)), "text": texts, **others}), content, rows_a_group
    )
    return content.getvalue()


def as_html(texts):
    head = "<head><title>A page</title><style>p { margin: 0 }</style></head>"
    return f"<!DOCTYPE html>\n<html>{head}<body>{tagged(texts)}</body></html>".encode()


def tei_of(body):
    header = "<teiHeader><fileDesc><titleStmt><title>A title</title></titleStmt></fileDesc></teiHeader>"
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{header}<text><body>{body}</body></text></TEI>'.encode()


def as_tei(texts):
    return tei_of(tagged(texts))


def docx_of(body):
    document = f"<w:document {WORD}><w:body>{body}</w:body></w:document>"
    return zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": document})


def as_docx(texts):
    return docx_of(tagged(texts, "<w:p><w:r><w:t>", "</w:t></w:r></w:p>"))


def odt_of(body):
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text"))
    content = f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def as_odt(texts):
    return odt_of(tagged(texts, "<text:p>", "</text:p>"))


def epub_of(pages, spine, others=()):
    """`pages` maps file names to bodies, and `spine` holds the attributes of each entry in the reading order."""
    items = "".join(
        f'<item id="{name[0]}" href="{name.replace(" ", "%20")}" media-type="application/xhtml+xml"/>' for name in pages
    )
    entries = "".join(f"<itemref {attributes}/>" for attributes in spine)
    page = '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{}</body></html>'
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="book/content.opf"/></container>',
            "book/content.opf": f"<package><manifest>{items}</manifest><spine>{entries}</spine></package>",
            **{f"book/{name}": page.format(body) for name, body in pages.items()},
            **dict(others),
        }
    )


def as_epub(texts):
    return epub_of({"a.xhtml": tagged(texts)}, ['idref="a"'])


def pdf_of(pages):
    """Each page is a list of printed lines, in ASCII and without brackets."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for lines in pages:
        stream = "BT /F 10 Tf 14 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    content, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n{0:010} 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Root 1 0 R /Size {len(objects) + 1} >>\nstartxref\n{len(content)}\n%%EOF\n"
    return (content + index + trailer).encode()
