import pytest

from crawler.errors import UsageError
from crawler.inputs.lists import read_list
from crawler.inputs.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_list_as_people_save_it(tmp_path, encoding, end):
    lines = [
        "# 我们要在这些网站上查找的关键词",
        " 网络爬虫 ",
        "",
        "数据分析 # why",
        "C#",
        "#1 seller",
        "#off",
        '"red, white"',
        "C#",
    ]
    (tmp_path / "words").write_bytes(end.join(lines).encode(encoding))
    assert read_list(tmp_path / "words") == ["网络爬虫", "数据分析", "C#", "#1 seller", "red, white"]


def test_an_unreadable_list_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"words: No such file"):
        read_list(tmp_path / "words")
    (tmp_path / "words").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(UsageError, match="words is not a text file"):
        read_list(tmp_path / "words")


@pytest.mark.parametrize(
    "text", ["", "?q=a+ABCDEFGH-b", "é", "a ~{<:Ky2;S{~} b", "x" * (2**17 - 1) + "爬虫" * 2**16], ids=len
)
def test_utf8_is_read_as_written(text):
    assert decode(text.encode()) == text
