"""Which text is kept, and which pages are articles."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.parse.article.content_rule import checked
from crawler.parse.article.furniture import repeated_in
from tests.parse.article.reading import read
from tests.support.news import FOOT, MENU, prose, sentence, story

FIRST, SECOND = sentence(1), sentence(2)
NOTICE = "Harbour Post is owned by its readers, and takes no money from any party, port authority or fishing firm."


@pytest.mark.parametrize(
    "layout",
    [
        "<article><h1>Ice</h1><p>{}<p>{}</article>",
        "<main><h1>Ice</h1><section><p>{}</section><section><div><p>{}</div></section></main>",
        "<table><tr><td><a href=/a>Sport</a><br><a href=/b>Front</a><td><font>{}<br><br>{}</font></table>",
        "<form id=aspnetForm><div class='layout sidebar-left'><h1>Ice</h1><div>{}</div><div>{}</div></div></form>",
        "<div style='display: none'><h1>Ice</h1><p>{}<p>{}</div><script>show()</script>",
        "<main><h1>Ice</h1><div role=tabpanel><p>{}</div><div role=tabpanel hidden><p>{}</div></main>",
        "<story-body><story-part><p>{}</p></story-part><p>{}</p></story-body>",
    ],
)
def test_the_text_is_found_in_any_layout(layout):
    page = read(MENU + layout.format(FIRST, SECOND) + FOOT)
    assert (page.text, page.is_article) == (f"{FIRST}\n{SECOND}", True)


def test_comments_teasers_and_hidden_text_are_left_out():
    comments = "".join(f"<li class=comment><b>Ana</b><p>{sentence(n)}" for n in range(10, 22))
    after = f"<div id=comments><h3>Replies</h3><ol>{comments}</ol></div><aside><p>{sentence(3)}</aside>"
    assert (
        read(story(body=f"<p>{FIRST}<p class=spare hidden>{sentence(4)}<p>{SECOND}") + after).text
        == f"{FIRST}\n{SECOND}"
    )


@pytest.mark.parametrize(
    "item",
    [
        "<li><a href=/{n}>{title}</a> 2026-03-02",
        "<article><h2><a href=/{n}>{title}</a></h2><p>{opening}</p><a href=/{n}>Read more</a></article>",
        "<div><a href=/{n}>{title}</a><p>{opening}</div>",
        "<div><a href=/{n}><h3>{title}</h3><p>{opening}</p></a></div>",
        "<li><a href=/{n}>{title}</a> {opening}",
    ],
)
def test_a_list_of_other_pages_is_no_article(item):
    items = "".join(item.format(n=n, title=sentence(n, 4), opening=sentence(-n, 30)) for n in range(1, 9))
    assert not read(f"<title>News | Harbour Post</title>{MENU}<main><h1>News</h1>{items}</main>{FOOT}").is_article


@pytest.mark.parametrize("markup", ["", MENU + FOOT, f"{MENU}<h1>Not found</h1><p>Sorry.{FOOT}"])
def test_a_page_without_prose_is_no_article(markup):
    assert not read(markup).is_article


@pytest.mark.parametrize(
    "ending",
    ["<p>walrus", "<ul><li>walrus<li>seal</ul>", "<table><tr><td>walrus<td>4<tr><td>seal<td>3</table>"],
)
def test_a_text_keeps_its_short_ending(ending):
    assert "walrus" in read(story(body=prose(1) + ending)).text


def test_a_dated_notice_of_one_sentence_is_an_article():
    notice = "The ice came back on Monday, and the harbour is closed until further notice."
    page = read(story(body=f"<p>{notice}", under="<p>2 March 2026</p>"))
    assert (page.is_article, page.text, page.published) == (True, notice, "2026-03-02")


def test_a_rule_beats_the_guess_where_it_matches():
    markup = story() + "<p>See <span class=own>only this</span>.<table><tr><td class=own>and this<td>not this</table>"
    assert read(markup, rule="css:.own").text == "only this\nand this"
    assert read(markup, rule="xpath://*[@id='absent']").text == read(markup).text != ""


@pytest.mark.parametrize("rule", ["article", "css:p::text", "xpath://a/@href", "css:p[", "json:body"])
def test_a_rule_must_select_elements(rule):
    with pytest.raises(ValueError, match="rule"):
        checked(rule)


def test_what_a_site_repeats_is_furniture():
    texts = [(f"Story {n} | Harbour Post", f"{sentence(n)}\n{NOTICE}") for n in range(5)]
    repeated = repeated_in(texts)
    assert repeated == {NOTICE, "Harbour Post"}
    markup = story(body=f"<p>{FIRST}<p>{NOTICE}<p>{SECOND}")
    assert NOTICE in read(markup).text
    assert read(markup, repeated=repeated).text == f"{FIRST}\n{SECOND}"


@pytest.mark.parametrize("copies", [2, 3, 30])
def test_reprints_do_not_make_their_story_furniture(copies):
    whole = "\n".join(map(sentence, range(6)))
    assert not repeated_in([("", f"{whole}\n{sentence(-n, 20)}") for n in range(1, copies + 1)])


PIECES = st.sampled_from(
    [
        *(f"<{end}{tag}>" for tag in ("p", "div", "h1", "pre", "table", "tr", "td", "li", "b") for end in ("", "/")),
        *("<a href=#>", "<a href=//[>", "</a>", "<br>", "<td colspan=9 rowspan=0>", "<p class=own>", "<img src=a>"),
        *("<title>Ice - </title>", "<time datetime=2026-02-30>", "By Ana Reed", "作者：", "2026-03-02", FIRST, " "),
        '<script type=application/ld+json>{"@type":"Article","author":[1,{"@id":[]}],"headline":3}</script>',
        "<link rel=canonical href=mailto:a>",
    ]
)


@settings(max_examples=300)
@given(st.lists(PIECES, max_size=25), st.sampled_from(["", "css:.own", "css:html, td, b"]))
def test_any_markup_is_read_and_markdown_loses_no_kept_prose(pieces, rule):
    page = read("".join(pieces), rule=rule)
    for part in "is_article", "headline", "published", "author", "language", "canonical", "sketch":
        getattr(page, part)
    assert page.text.count("they said") <= page.markdown.count("they said")


def test_the_deepest_page_is_read():
    assert read("<div><span>" * 250 + prose(1)).markdown.count("they said") == 5
