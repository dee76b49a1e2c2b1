"""Markdown keeps a page's structure."""

import pytest

from tests.parse.article.reading import read
from tests.support.news import prose, story

TEXT = "<p>Set the sail before the tide turns, and keep the lamp lit until the last boat is in the harbour."


def between_paragraphs(markup):
    return read(story("Guide", prose(1, 2) + markup + prose(2, 2))).markdown


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        (f"<section id=comments><h2>Comments<a href=#comments>¶</a></h2>{TEXT}</section>", "\n## Comments\n"),
        ("<pre><code class=language-python>if tide:\n    sail()</code></pre>", "```python\nif tide:\n    sail()\n```"),
        ("<div class=highlight-sql><div><pre><span>a</span><br>  b</pre></div></div>", "```sql\na\n  b\n```"),
        (f"<h2>1.&nbsp;Sail</h2>{TEXT} <code>cast\n    off</code>", "## 1. Sail\n"),
        (f"{TEXT} <code>cast\n    off</code>", "`cast off`"),
        ("<pre>```\nx</pre>", "````\n```\nx\n````"),
        ("<div class=code-toolbar><pre class=language-sh>ls</pre></div>", "```sh\nls\n```"),
        ("<table><tr><th>Boat<th>Crew<tr><td>a|b<td>4</table>", "| Boat | Crew |\n| --- | --- |\n| a\\|b | 4 |"),
        ("<table><tr><th>A<th>B<tr><td rowspan=2>1<td>2<tr><td>3</table>", "| 1 | 2 |\n|  | 3 |"),
        ("<ol><li>Cast off<ul><li>Gently</ul><li>Sail</ol>", "1. Cast off\n   - Gently\n2. Sail"),
        (f"{TEXT} <a href='../map?a=1#pier'>Map</a>", "[Map](https://post.example/map?a=1#pier)"),
        (f"{TEXT} <a href=javascript:go()>Go</a> &lt;script>", "harbour. Go \\<script>"),
        ("<figure><img src='data:,' data-src=a.png alt=Pier></figure>", "![Pier](https://post.example/news/a.png)"),
    ],
)
def test_structure_is_kept(markup, markdown):
    assert markdown in between_paragraphs(markup)


def test_the_headline_leads_and_the_furniture_is_gone():
    markdown = read(story(under="<div class=share><a href=/s>Share</a></div>")).markdown
    assert markdown.startswith("# Ice returns\n\nThe ")
    assert not any(word in markdown for word in ("Share", "Sport", "Copyright"))


def test_a_page_of_links_does_not_fall_back_on_its_menu():
    entries = "".join(f"<dt><a href=/{n}>Part {n} of the guide</a>" for n in range(9))
    foot = "<div class=navfooter><table><tr><td><a href=/p>Prev</a><td>Up<tr><td>1.4. Ropes<td>2.1. Sails</table></div>"
    markdown = read(f"<title>Guide</title><h2>Guide</h2><dl>{entries}</dl>{foot}").markdown
    assert (markdown.startswith("## Guide"), "Prev" in markdown) == (True, False)


def test_a_table_that_lays_out_the_page_is_not_drawn():
    rows = f"<tr><td><a href=/>Front</a><td><h1>Guide</h1><tr><td><a href=/s>Sport</a><td>{prose(1)}"
    markdown = read(f"<table>{rows}</table>").markdown
    assert ("|" in markdown, markdown.count("they said")) == (False, 5)
