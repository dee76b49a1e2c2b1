"""The quality figures, on public data."""

from importlib.util import find_spec

import pytest

from bench import quality
from crawler.parse.text.words import split_words
from tests.support.parts import need, shared_data


@pytest.mark.filterwarnings("ignore")  # jieba's source has old escapes and imports
def test_segmentation_is_as_good_as_jieba_in_both_scripts():
    shared_data("segmentation")
    need(find_spec("jieba"), "jieba")
    import jieba

    simplified = quality.segmentation_f1(split_words, "simplified")
    assert simplified >= quality.segmentation_f1(jieba.lcut, "simplified")
    assert quality.segmentation_f1(split_words, "traditional") >= simplified - 0.02


def test_main_text_of_news_pages():
    shared_data("news-pages")
    *_, f1 = quality.main_text_scores()
    assert f1 >= 0.96
