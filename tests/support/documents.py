"""Small PDF and Word files, written out by their specifications."""

import io
import zipfile

_SPACE = "http://schemas.openxmlformats.org"
_PICTURE = "q 100 0 0 100 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
# One of the fonts that every reader knows, so none is embedded.
_CHINESE_FONT = (
    "<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>"
    "/FontDescriptor<</Type/FontDescriptor/FontName/STSong-Light/Flags 6>>>>]>>"
)
_LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<01><01>]"


def _shown(line):
    return f"/F1 12 Tf ({line}) Tj" if line.isascii() else f"/F2 12 Tf <{line.encode('utf-16-be').hex()}> Tj"


def pdf(*pages, link=None, title="", locked=False):
    """A page is its text, or None for a picture."""
    fonts = f"<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/F2{_CHINESE_FONT}>>>>"
    links = f"/Annots[<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({link})>>>>]" if link else ""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    parts = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Title({title})>>",
    ]
    for text in pages:
        stream = _PICTURE if text is None else f"BT 14 TL 50 700 Td {' T* '.join(map(_shown, text.splitlines()))} ET"
        page = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(parts) + 2} 0 R/Resources{fonts}{links}"
        parts += [f"<<{page}>>", f"<</Length {len(stream)}>>stream\n{stream}\nendstream"]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(parts) + 1}\n0000000000 65535 f \n"
    for number, part in enumerate(parts, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{part}\nendobj\n"
    trailer = f"<</Size {len(parts) + 1}/Root 1 0 R/Info 3 0 R{_LOCK if locked else ''}>>"
    return f"{body}{table}trailer\n{trailer}\nstartxref\n{len(body)}\n%%EOF\n".encode()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in members.items():
            package.writestr(name, content)
    return file.getvalue()


def _relationship(kind, target, more=""):
    return (
        f'<Relationships xmlns="{_SPACE}/package/2006/relationships"><Relationship Id="r1" '
        f'Type="{_SPACE}/officeDocument/2006/relationships/{kind}" Target="{target}" {more}/></Relationships>'
    )


def docx(*paragraphs, link="https://example.org/", more=None):
    """The first paragraph is a link."""
    runs = [f"<w:r><w:t>{text}</w:t></w:r>" for text in paragraphs]
    runs[:1] = [f'<w:hyperlink r:id="r1">{run}</w:hyperlink>' for run in runs[:1]]
    spaces = f'xmlns:w="{_SPACE}/wordprocessingml/2006/main" xmlns:r="{_SPACE}/officeDocument/2006/relationships"'
    body = "".join(f"<w:p>{run}</w:p>" for run in runs)
    members = {
        "[Content_Types].xml": f'<Types xmlns="{_SPACE}/package/2006/content-types"><Override '
        'PartName="/word/document.xml" '
        'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
        "_rels/.rels": _relationship("officeDocument", "word/document.xml"),
        "word/_rels/document.xml.rels": _relationship("hyperlink", link, 'TargetMode="External"'),
        "word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>",
    }
    return zipped(members | (more or {}))
