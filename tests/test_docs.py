"""The manual says what the code does."""

import itertools
import re
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

import pytest
from markdown_it import MarkdownIt
from packaging.version import Version

from crawler.inputs.config import load_settings
from crawler.settings import Settings
from docs import generate

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
LINKED_FOLDERS = ("docs", "conf", "examples", "bench", "crawler", "deploy", ".ci")
UNITS = {"": 1, "characters": 1, "s": 1, "hours": 3600, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def page(name):
    return PAGES[ROOT / name]


@pytest.mark.skipif(Version(version("click")) < Version("8.5"), reason="an older click words usage lines otherwise")
def test_the_generated_parts_are_current():
    stale = [path.name for path, text in PAGES.items() if generate.filled(text) != text]
    assert stale == [], "run: python docs/generate.py"
    assert [name for name in generate.PARTS if f"<!-- generated: {name} -->" not in "".join(PAGES.values())] == []


def test_the_stated_limits_are_those_of_the_code():
    rows = re.findall(r"\| ([\d,.]+) ?(\w*) <!-- ([\w.]+) -->", page("docs/reference/limits.md"))
    stated = {name: float(number.replace(",", "")) * UNITS[unit] for number, unit, name in rows}
    assert len(stated) == page("docs/reference/limits.md").count("<!--")
    assert stated == {name: resolve_name(f"crawler.{name}") for name in stated}


def test_every_setting_is_described():
    assert [key for key in Settings.__struct_fields__ if f"| `{key}` |" not in page("docs/reference/settings.md")] == []


@pytest.mark.parametrize("name", ["docs/reference/settings.md", "docs/guides/sessions.md"])
def test_the_example_settings_load(name, tmp_path):
    for example in re.findall(r"```toml\n(.*?)```", page(name), re.S):
        (tmp_path / "crawler.toml").write_text(example)
        assert load_settings(tmp_path / "crawler.toml").site


def as_html(markdown):
    """With the ids that GitHub gives to headings."""
    reader = MarkdownIt().enable("table")
    tokens = reader.parse(markdown)
    for token, following in itertools.pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", re.sub(r"[^\w -]", "", following.content.lower()).replace(" ", "-"))
    return '<meta charset="utf-8">' + reader.renderer.render(tokens, reader.options, {})


def test_the_docs_links_pass_our_own_check(cli):
    """Files that are no page need only be there."""
    built = cli.folder / "built"
    for path in [*ROOT.glob("*.*"), *(each for name in LINKED_FOLDERS for each in (ROOT / name).rglob("*"))]:
        if path.is_file() and "__pycache__" not in path.parts:
            (copy := built / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".md":
                Path(f"{copy}.html").write_text(as_html(path.read_text(encoding="utf-8")), encoding="utf-8")
            else:
                copy.touch()
    done = cli.run("check", built, "--offline", expect=None)
    assert (done.stdout, done.returncode) == ("", 0), done.stdout + done.stderr
    assert cli.status("--name", "check")["pages"] >= len(PAGES)


def test_the_readme_lists_every_page():
    pages = [path.relative_to(ROOT) for path in ROOT.glob("docs/**/*.md")]
    assert [path for path in pages if f"({path})" not in page("README.md")] == []
