import io

import pytest

from crawler.errors import CrawlerError
from crawler.export.originals import unpack_originals, write_originals
from crawler.store.queries.bodies import StoredPage
from tests.support.documents import docx, zipped


def stored(path, body, kind="pdf"):
    return StoredPage(f"https://example.org{path}", "", 200, 1.7e9, kind, "", "", "", body)


def exported(folder, pages):
    write_originals(pages, packed := io.BytesIO())
    assert unpack_originals(packed, folder) == len(pages)
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_files_are_laid_out_as_the_site_is_and_end_in_their_true_kind(tmp_path):
    word = docx("one")
    assert exported(tmp_path, [stored("/a/%E6%A0%87.PDF", b"1"), stored("/b.exe", word, "office")]) == {
        "example.org/a/标.pdf": b"1",
        "example.org/b.exe.docx": word,
    }


def test_no_url_leads_out_of_the_folder_or_takes_anothers_name(tmp_path):
    paths = [
        "/a.pdf",
        "/A.pdf",
        "/a",
        "/a.pdf/b.pdf",
        "/..%2F..%2Fa.pdf",
        "/%2e%2e/%2e%2e/a",
        "/?f=../../a",
        "/" + "x" * 999,
    ]
    files = exported(tmp_path / "deep" / "files", [stored(path, path.encode()) for path in paths])
    assert sorted(files.values()) == sorted(path.encode() for path in paths)
    assert len({name.casefold() for name in files}) == len(paths)


def test_an_archives_names_are_not_trusted(tmp_path):
    with pytest.raises(CrawlerError, match="leads out"):
        unpack_originals(io.BytesIO(zipped({"../a.pdf": "1"})), tmp_path / "files")
    assert list(tmp_path.iterdir()) == []
