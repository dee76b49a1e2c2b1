"""The manual says what the code does."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from crawler.inputs.config import load_settings
from crawler.settings import Settings
from docs import generate

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
UNITS = {"": 1, "characters": 1, "s": 1, "hours": 3600, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def page(name):
    return PAGES[ROOT / name]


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


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = []
    for path, text in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"```.*?```", "", text, flags=re.S)):
            file, _, anchor = link.partition("#")
            target = (path.parent / file).resolve() if file else path
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{path.name}: {link}")
    assert broken == []
    pages = [path.relative_to(ROOT) for path in ROOT.glob("docs/**/*.md")]
    assert [path for path in pages if f"({path})" not in page("README.md")] == []
