"""One declaration of an option reaches every interface."""

import pytest

from crawler.cli import cli
from crawler.inputs.config import load_settings
from crawler.inputs.options import parser_of
from crawler.inputs.values import duration
from crawler.options import BY_NAME, OPTIONS, CrawlOptions


@pytest.mark.parametrize("option", OPTIONS, ids=lambda option: option.name)
def test_a_declaration_is_whole(option):
    assert callable(parser_of(option))
    for english, chinese in (option.label, option.help, *dict(option.kind.choices).values()):
        assert english.isascii() and not chinese.isascii()
    for command in option.commands:
        assert [each.opts[-1] for each in cli.commands[command].params].count(option.flag) == 1
    for value, _ in option.kind.choices:
        assert getattr(CrawlOptions().changed({option.field: value}), option.field) == value


def test_no_two_options_share_a_name():
    assert len({option.name for option in OPTIONS}) == len(OPTIONS)


def test_defaults_and_repeating_follow_from_the_field():
    described = {name: (BY_NAME[name].default, BY_NAME[name].repeats) for name in ("rate", "field", "stop_words")}
    assert described == {"rate": ("2", False), "field": ("", True), "stop_words": ("", False)}


def test_an_option_is_a_setting(tmp_path):
    (tmp_path / "crawler.toml").write_text('max-pages = 5\n[crawl]\nkeyword = "tea"')
    assert load_settings(tmp_path / "crawler.toml").crawl == {"max_pages": 5, "keywords": ["tea"]}


@pytest.mark.parametrize(("written", "seconds"), [(90, 90), ("0", 0), ("1.5m", 90), ("2 Days", 172800), ("none", None)])
def test_times_as_people_write_them(written, seconds):
    assert duration(written) == seconds


@pytest.mark.parametrize("written", ["", "-1", "5ms", "soon", True])
def test_what_is_no_time(written):
    with pytest.raises(ValueError, match="such as"):
        duration(written)
