"""One page read as an article."""

from collections.abc import Container
from datetime import date
from functools import cached_property

from crawler.parse.article import selection
from crawler.parse.article.authors import find_author
from crawler.parse.article.blocks import HEADINGS, Layout, size_of
from crawler.parse.article.byline import Byline
from crawler.parse.article.content_rule import ContentRule
from crawler.parse.article.declared import Declared
from crawler.parse.article.features import Evidence
from crawler.parse.article.headline import find_headline
from crawler.parse.article.language import find_language
from crawler.parse.article.markdown import write_markdown
from crawler.parse.article.model import shipped_model
from crawler.parse.article.published import PUBLISHED_TAGS, DateFinder
from crawler.parse.document import Document
from crawler.parse.tree import BLOCK_TAGS, Element, parse
from crawler.web.urls import resolve

_MARK = "data-crawler-content"
_MIN_ARTICLE_SIZE = 120
_MIN_TEASERS, _MAX_TEASER_SIZE = 3, 700


class ArticlePage:
    """An HTML page's main text and what is known about it. Each part is found when it is first asked for.

    `content` selects the main text in place of the guess, on the pages where it matches. `repeated` are the lines
    that stand on most pages of the site. `root` is a tree of the page to spend, which saves a parse.
    """

    def __init__(
        self,
        document: Document,
        content: ContentRule | None = None,
        repeated: Container[str] = (),
        fetched: date | None = None,
        root: Element | None = None,
    ) -> None:
        self._document, self._repeated = document, repeated
        self._fetched = fetched or date.today()
        self._root = parse(document.markup or "") if root is None else root
        self._declared = Declared(self._root, document.json_ld)
        self._is_chosen = _mark(content(self._root)) if content else False
        self.layout = Layout(self._root)
        self.headline, self._headline_place = find_headline(self.layout, self._declared, document.title, repeated)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(
            self.layout, self._headline_place, next(iter(self._declared.meta("og:description", "description")), "")
        )

    @cached_property
    def kept(self) -> list[int]:
        """The places of the blocks that are main text."""
        if self._is_chosen:
            return selection.inside(self.layout, _MARK)
        chances = shipped_model().chances(self.evidence)
        return selection.guess(self.evidence, chances, self._repeated)

    @cached_property
    def text(self) -> str:
        return "\n".join([self.layout.blocks[place].text for place in self.kept])

    @cached_property
    def markdown(self) -> str:
        """With the headline, which `text` leaves out. Writing it spoils the tree, so ask for the rest first."""
        kept, place = self.kept, self._headline_place
        if place is not None and not self._is_chosen:
            kept = sorted({place, *kept})
            if (box := self.layout.blocks[place].box).tag in ("div", "p") and box.end - box.start == 1:
                box.element.tag = "h1"
        return write_markdown(self.layout, kept, self._absolute)

    @property
    def is_article(self) -> bool:
        """Whether it has a text of its own, rather than links to others with their openings."""
        blocks = [self.layout.blocks[place] for place in self.kept]
        own = sum(block.size * (1 - block.linked) for block in blocks)
        if self._is_chosen or self._declared.meta(*PUBLISHED_TAGS[:4], "citation_title"):
            return own > 0
        if len({str(each.get("headline")) for each in self._declared.articles}) == 1:
            return own > 0
        prose = sum(block.size * (1 - block.linked) for block in blocks if block.size * (1 - block.linked) > 40)
        is_enough = prose >= _MIN_ARTICLE_SIZE or (
            prose > 0 and self._headline_place is not None and bool(self.published)
        )
        return is_enough and own > size_of(self.text) / 2 and not self._is_list(own)

    @cached_property
    def published(self) -> str | None:
        finder = DateFinder(self._declared, self._byline, self._fetched, self._repeated)
        day = finder.find(self._root, self._document.url, self._document.markup or "", self.text)
        return day.isoformat() if day else None

    @property
    def author(self) -> str | None:
        return find_author(self._declared, self._byline, self.text, self.canonical or self._document.url)

    @property
    def language(self) -> str | None:
        declared = [self._declared.language, *self._declared.meta("content-language", "og:locale")]
        return find_language(self.text, next(filter(None, declared), ""))

    @property
    def canonical(self) -> str | None:
        written = filter(None, [self._declared.canonical, *self._declared.meta("og:url")])
        return next((resolve(self._document.base, each, self._document.encoding) for each in written), None)

    @property
    def sketch(self) -> str:
        """In hex."""
        from crawler.parse.article.minhash import sketch_of

        return sketch_of(self.text).hex()

    @cached_property
    def _byline(self) -> Byline:
        return Byline(self.layout, self._headline_place, self.kept)

    def _is_list(self, own: float) -> bool:
        """Most of a list's text follows closely on titles that link to other pages."""
        blocks, kept = self.layout.blocks, set(self.kept)
        teasers: list[float] = []
        for place in range(max(0, self.kept[0] - 3), self.kept[-1] + 1):
            block = blocks[place]
            if place != self._headline_place and self._is_linked_title(place):
                teasers.append(0.0)
            if teasers and place in kept:
                teasers[-1] += block.size * (1 - block.linked)
        teasers = [size for size in teasers if size]
        in_posts = sum(
            box.tag == "article" and any(place in kept for place in range(box.start, box.end))
            for box in self.layout.boxes
        )
        short = sum(size for size in teasers if size < _MAX_TEASER_SIZE or in_posts >= _MIN_TEASERS)
        return len(teasers) >= _MIN_TEASERS and short > own * 0.7

    def _is_linked_title(self, place: int) -> bool:
        block = self.layout.blocks[place]
        if not block.linked:
            return False
        if block.linked < 0.8:
            link = block.box.element.select_one("a[href]") if block.box.tag == "li" else None
            return link is not None and size_of(title := link.text.strip()) > 15 and block.text.startswith(title[:15])
        if block.box.tag not in HEADINGS:
            # Not a "read also" among the paragraphs of one text.
            around = block.box.parent
            return block.size > 15 and not (block.box.tag == "p" and around.start <= self.kept[0] < place < around.end)
        link = block.box.element.select_one("a[href]")
        return link is None or not (link.attr("href") or "").startswith("#")

    def _absolute(self, written: str) -> str | None:
        written = written.strip()
        if written.lower().startswith(("mailto:", "tel:")):
            return written
        target, mark, fragment = written.partition("#")
        url = resolve(self._document.base, target, self._document.encoding)
        return url and url + mark + fragment


def _mark(chosen: list[Element]) -> bool:
    """Each gets a box of its own, so that no block is partly inside."""
    for element in chosen:
        if element.tag in ("td", "th"):
            element = element.wrap_children(Element("div"))
        elif element.tag not in BLOCK_TAGS and element.tag != "pre":
            element = element.wrap(Element("div"))
        element.attrs[_MARK] = ""
    return bool(chosen)
