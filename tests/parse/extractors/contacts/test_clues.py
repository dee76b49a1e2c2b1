import pytest

from crawler.messages import ClueKind, ContactLink
from crawler.parse.extractors.contacts import find_clues
from crawler.parse.readers import read_document

SIGNS = {ClueKind.HIDDEN_ADDRESS, ClueKind.FORM, ClueKind.PARKED}


def clues(page, url="https://mill.example/"):
    return find_clues(read_document(url, page.encode(), "text/html; charset=utf-8"))


def weights(page, kind):
    return {clue.value: clue.weight for clue in clues(page) if clue.kind is kind}


@pytest.mark.parametrize(
    ("sign", "page"),
    [
        *(
            (ClueKind.HIDDEN_ADDRESS, page)
            for page in [
                "<span data-cfemail='5a33'>x</span>",
                "info [at] mill [dot] example",
                "Info(AT)mill.de",
                "info at mill dot com",
                "邮箱：info#mill.cn（把#换成@）",
                "i***o@mill.example",
                "info@<span class=nospam>x.</span>mill.example",
                "<script>document.write('info' + '@' + 'mill.example')</script>",
                "<p>Email: <img src=e.png>",
            ]
        ),
        (ClueKind.FORM, "<form><input name=your-email><textarea name=comments></textarea></form>"),
        (ClueKind.FORM, "<iframe src='https://docs.google.com/forms/d/e/1/viewform'></iframe>"),
        (ClueKind.PARKED, "<h1>mill.example is for sale!</h1>"),
        (ClueKind.PARKED, "This domain may be for sale."),
        (ClueKind.PARKED, "该域名正在出售中"),
        (ClueKind.PARKED, "<script src='//img.sedoparking.com/a.js'></script>"),
        (None, "Meet us at mill.example, or live @ The Forum. See page#top.html and look-at-this.de"),
        (None, "<form><input type=email name=email><button>Subscribe</button></form>"),
        (None, "<form id=commentform><input name=email><textarea name=comment></textarea></form>"),
        (None, "Our mill is for sale."),
        (None, "What to do if a page says that this domain is for sale. " + "Read on. " * 200),
    ],
)
def test_signs(sign, page):
    assert {clue.kind for clue in clues(page)} & SIGNS == ({sign} if sign else set())


def test_a_domain_market_is_where_parked_domains_lead():
    assert ClueKind.PARKED in [clue.kind for clue in clues("Welcome", "https://www.hugedomains.com/a")]


def test_contact_links_are_ranked():
    page = (
        "<a href=/a>About us</a><a href=/b>Impressum</a><a href=/about/c>联系我们</a><a href=/contact-us.html><img></a>"
        "<a href=/d>Contact lenses</a><a href=/e>Bread</a><a href=#>Contact</a>"
    )
    assert weights(page, ClueKind.CONTACT_LINK) == {
        "https://mill.example/a": ContactLink.ABOUT,
        "https://mill.example/b": ContactLink.IMPRINT,
        "https://mill.example/about/c": ContactLink.CONTACT,
        "https://mill.example/contact-us.html": ContactLink.CONTACT,
    }


def test_profiles_in_running_text_quotations_and_credits_are_other_peoples():
    page = """
        <p>As the well-known critic <a href="https://x.com/critic">Jo</a> wrote of our bread last week, it is good.
        <blockquote><a href="https://x.com/quoted">Jo</a></blockquote>
        <p>For the news of each morning's baking, follow us on <a href="https://instagram.com/loaves">Instagram</a>.
        <footer><a href="//facebook.com/loaves">f</a> Site by <a href="https://x.com/studio">Studio</a></footer>
        <script type="application/ld+json">[{"@type": "Person", "sameAs": ["https://x.com/author"]},
        {"@type": "Bakery", "sameAs": ["https:\\/\\/x.com\\/loaves"]}]</script>"""
    assert weights(page, ClueKind.PROFILE) == {
        "https://instagram.com/loaves": 1,
        "https://facebook.com/loaves": 3,
        "https://x.com/loaves": 5,
    }


@pytest.mark.parametrize(
    ("page", "answers"),
    [("ana@mill.example", True), ("jobs@mill.example", False), ("Site by info@studio.example", False)],
)
def test_only_an_address_to_write_to_answers_for_a_site(page, answers):
    assert bool(weights(page, ClueKind.ANSWER)) == answers
