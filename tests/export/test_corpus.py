"""A folder with a file for each page."""

import io
import json
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from crawler.export.corpus import MANIFEST, CorpusFolder
from crawler.export.page_names import names_for, same_file_key
from tests.support.command import FLAT_OUT
from tests.support.news import prose, story
from tests.support.site import linking

SITE = "https://a.example"


def update(folder, pages, crawl="default", filters="", end=b"\n"):
    listing = b"".join(json.dumps([SITE + path, text]).encode() + b"\n" for path, text in pages.items()) + end
    return CorpusFolder(folder, crawl, "markdown", filters).update(io.BytesIO(listing))


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {str(path.relative_to(folder)): path.read_text() for path in found}


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (SITE + "/guide/start.html", "a.example/guide/start.md"),
        (SITE + ":8080/guide/", "a.example_8080/guide/index.md"),
        (SITE + "/%E6%96%B0%E9%97%BB/a.php?id=3", "a.example/新闻/a@id=3.md"),
        (SITE + "/a.md/%2E%2E%2Fb/con", "a.example/a.md_/_.._b/_con.md"),
    ],
)
def test_names_follow_the_site(url, name):
    assert next(names_for(url, ".md")) == name


@given(
    st.lists(
        st.sampled_from(["/", "a", "A", ".", "%2F", "%2E", "%00", "?", ".md", ".html", "é" * 200, "\\", ":"]),
        max_size=30,
    )
)
def test_any_name_is_safe(pieces):
    for name in islice(names_for(f"{SITE}/{''.join(pieces)}", ".md"), 3):
        assert len(name.encode()) < 800
        for part in name.split("/"):
            assert 0 < len(part.encode()) < 255
            assert part[0] != "." != part[-1]
            assert not set(part) & set('\\:*?"<>|\0')


def test_pages_never_share_a_file_and_keep_their_names(tmp_path):
    paths = ["/a", "/a.html", "/A", "/a/", "/a/index.html", "/a.md/b", "/x?a=b", "/x@a=b", "/%C3%A9", "/e%CC%81"]
    update(tmp_path, {path: path for path in paths[1:]})
    before = files_in(tmp_path)
    assert update(tmp_path, {path: path for path in paths}) == (1, len(paths) - 1, 0)
    assert before.items() < files_in(tmp_path).items()
    assert len(set(map(same_file_key, files_in(tmp_path)))) == len(paths)


def test_only_its_own_files_are_replaced_or_removed(tmp_path):
    (tmp_path / "a.example").mkdir()
    (tmp_path / "a.example/mine.md").write_text("the user's")
    update(tmp_path, {"/other": "another crawl's"}, crawl="other")
    update(tmp_path, {"/mine": "page", "/deep/gone": "page", "/edited": "page"})
    (tmp_path / "a.example/edited.md").write_text("edited")
    assert update(tmp_path, {}) == (0, 0, 2)
    assert sorted(files_in(tmp_path).values()) == ["another crawl's", "edited", "the user's"]
    assert not (tmp_path / "a.example/deep").exists()


def test_a_filtered_export_removes_only_what_it_wrote(tmp_path):
    update(tmp_path, {"/a": "a", "/b": "b"})
    assert update(tmp_path, {"/a": "a", "/c": "c"}, filters="some") == (1, 1, 0)
    assert update(tmp_path, {}, filters="some") == (0, 0, 1)
    assert update(tmp_path, {}) == (0, 0, 2)


def test_an_export_that_was_cut_short_changes_nothing(tmp_path):
    update(tmp_path, {"/a": "a", "/b": "b"})
    with pytest.raises(CrawlerError, match="cut short"):
        update(tmp_path, {"/a": "new"}, end=b'["https://a.ex')
    assert sorted(files_in(tmp_path).values()) == ["a", "b"]


def test_no_link_leads_out_of_the_folder(tmp_path):
    for name in "corpus", "outside":
        (tmp_path / name).mkdir()
    (tmp_path / "corpus/a.example").symlink_to(tmp_path / "outside")
    with pytest.raises(CrawlerError, match="leads out"):
        update(tmp_path / "corpus", {"/a": "a"})
    assert files_in(tmp_path / "outside") == {}


def test_after_a_recrawl_only_what_changed_is_written(cli, site):
    site.pages |= {"/": linking("/same", "/new/text.html", "/gone")}
    site.pages |= {path: story(f'"Ice": {path}', date="2023-03-02") for path in ("/same", "/new/text.html", "/gone")}
    cli.run("crawl", site.url, *FLAT_OUT)
    export = ("export", "pages", "--format", "markdown", "-o", "corpus/")
    cli.run(*export)
    (same,) = (cli.folder / "corpus").glob("*/same.md")
    front_matter = (
        f'---\nurl: "{site.url}/same"\ntitle: "\\"Ice\\": /same"\ndate: "2023-03-02"\n---\n\n# "Ice": /same\n'
    )
    assert same.read_text().startswith(front_matter)
    written_at = same.stat().st_mtime_ns
    del site.pages["/gone"]
    site.pages["/new/text.html"] = story("Thaw", prose(9))
    cli.run("recrawl")
    assert "1 written, 2 unchanged, 1 removed" in cli.run(*export).stderr
    assert same.stat().st_mtime_ns == written_at
    assert sorted(files_in(same.parent)) == ["index.md", "new/text.md", "same.md"]
