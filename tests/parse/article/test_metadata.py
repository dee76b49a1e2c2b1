"""Headline, date, author, language and canonical URL."""

import json

import pytest

from tests.parse.article.reading import read
from tests.support.news import MENU, prose, story

CHINESE = "".join(
    f"<p>市图书馆第{n}分馆今天正式向读者开放，馆内藏书丰富，设有少儿阅览区和自习室，欢迎市民前来借阅。"
    for n in range(8)
)


def linked(*things):
    return f"<script type=application/ld+json>{json.dumps({'@graph': things})}</script>"


@pytest.mark.parametrize(
    ("title", "shown", "headline"),
    [
        ("Ice returns | Harbour Post", "<h1>Ice returns</h1>", "Ice returns"),
        ("Harbour Post - Ice", "<h1><a href=/>Harbour Post</a></h1><h2>Ice</h2>", "Ice"),
        ("Ice - and snow - return | Post", "<h1>Ice - and snow - return</h1>", "Ice - and snow - return"),
        ("Ice returns to the bay | Post", "", "Ice returns to the bay"),
        ("Harbour Post", "<h1>Ice returns</h1>", "Ice returns"),
        ("Harbour Post", "<header><h1>Harbour Post</h1></header><article><h1>Ice returns</h1>", "Ice returns"),
        ("新馆开放_本地新闻_海港网", "<div class=t>新馆开放</div>", "新馆开放"),
        ("雄安 - 海港百科，自由的百科全书", "<h1>雄安</h1>", "雄安"),
    ],
)
def test_the_headline_is_free_of_the_sites_name(title, shown, headline):
    assert read(f"<title>{title}</title>{shown}{prose(1)}").headline == headline


@pytest.mark.parametrize(
    "written",
    [
        "March 2, 2026",
        "Posted on 2nd Mar. 2026 by Ana",
        "2. März 2026, 09:30 Uhr",
        "Publié le 2 mars 2026",
        "02.03.2026",
        "03/02/2026",
        "发布时间：2026年3月2日 09:30",
        "2026-03-0209:30",
        "<time datetime=2026-03-02T23:00-05:00>Yesterday</time>",
        "Updated 9 April 2026. Published 2 March 2026",
    ],
)
def test_a_date_under_the_headline(written):
    assert read(story(under=f"<div>{written}</div>")).published == "2026-03-02"


@pytest.mark.parametrize(
    "markup",
    [
        story(top="<header><div>Monday, January 5, 2026</div></header>"),
        story(top="<div><div class=top><time datetime=2026-10-05>Monday</time></div>"),
        story(top=f"{MENU}<div>今天是2026年1月4日</div>"),
        story(top="<div>4 January 2026</div>"),
        story(head="<meta name=date content=2026-10-05>"),
        story(date="2031-01-01"),
        story(date="0001-01-01"),
        story(body=f"<p>The harbour wall, finished on 2 March 1998, has now stood through its worst storm.{prose(1)}"),
        story(body=f"<pre>SELECT '2026-03-02'</pre>{prose(1)}<table><tr><th>Day<tr><td>2 March 2026</table>"),
        story() + "<div class=comments><p>Ana, 2 March 2026</div>",
        story().replace("All rights", "2 March 2026. All rights"),
    ],
)
def test_no_date_is_better_than_a_wrong_one(markup):
    assert read(markup).published is None


@pytest.mark.parametrize(
    "parts",
    [
        {"under": "<time datetime=2026-03-02></time>"},
        {"head": "<meta name=weibo:article:create_at content='2026-03-02 09:30:00'>"},
        {"body": prose(1).replace("<p>", "<p>Berlin, 2 March 2026 - ", 1)},
    ],
)
def test_dates_in_less_usual_places(parts):
    assert read(story(**parts)).published == "2026-03-02"


def test_dates_for_machines_and_in_the_url():
    assert read(story(head=linked({"@type": "NewsArticle", "datePublished": "2026-03-02"}))).published == "2026-03-02"
    assert read(story(), url="https://post.example/2026/03/02/ice").published == "2026-03-02"
    assert read(story(date="2026-03-02", under="<p>Updated 9 April 2026")).published == "2026-03-02"
    assert read(story(date="2026-04-01", under="<p>31 March 2026, 23:10")).published == "2026-03-31"


@pytest.mark.parametrize(
    ("parts", "author"),
    [
        ({"head": "<meta name=author content='Reed, Ana'>"}, "Ana Reed"),
        (
            {
                "head": linked(
                    {"@type": "Article", "author": {"@id": "a"}},
                    {"@type": "Person", "@id": "a", "name": "Ana von Reed"},
                )
            },
            "Ana von Reed",
        ),
        ({"under": "<p>By Ana Reed and Li Wei | 2 March 2026"}, "Ana Reed; Li Wei"),
        ({"under": "<p>2 March 2026 <a rel=author href=/a>Ana Reed</a>"}, "Ana Reed"),
        ({"head": "<meta name=author content=post.example>", "under": "<p>Von Ana Reed"}, "Ana Reed"),
        ({"under": "<p>作者：林青 来源：海港网"}, "林青"),
        ({"under": "<p>来源：海港网 作者：林青 王海 责任编辑：张三"}, "林青; 王海"),
        ({"under": "<p>作者： 来源：海港网"}, None),
        ({"head": "<meta property=article:author content=https://social.example/ana>"}, None),
        ({"body": f"<p>By Monday the harbour was frozen.{prose(1)}"}, None),
    ],
)
def test_authors(parts, author):
    assert read(story(**parts)).author == author


@pytest.mark.parametrize(
    ("declared", "body", "language"),
    [
        ("en-GB", prose(1), "en"),
        ("en", CHINESE, "zh"),
        ("", CHINESE.replace("藏书", "PostgreSQL"), "zh"),
        (
            "",
            "<p>" + "Die Stadtbücherei hat heute ihre neuen Räume eröffnet, und viele Leser sind gekommen. " * 4,
            "de",
        ),
        ("ja", "<p>" + "市立図書館の新しい分館が今日から開館し、多くの読者が訪れました。" * 6, "ja"),
    ],
)
def test_the_language_is_that_of_the_text(declared, body, language):
    assert read(f"<html lang='{declared}'><h1>1</h1>{body}").language == language


def test_the_canonical_url_is_absolute():
    assert read(story(head="<link rel=canonical href=../ice>")).canonical == "https://post.example/ice"
    assert read(story()).canonical is None
