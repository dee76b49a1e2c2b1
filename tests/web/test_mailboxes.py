import itertools

import pytest

from crawler.web.mailboxes import Sighting, best_address

HOSTS = ["www.mill.co.uk"]
BEST_FIRST = [
    "info@mill.co.uk",
    "sales@mill.co.uk",
    "support@mill.co.uk",
    "ana@shop.mill.co.uk",
    "info@mill-bakery.com",
    "ana1970@gmail.com",
    "privacy@mill.co.uk",
    "info@flour.example",
]


def best(*contexts, hosts=HOSTS):
    sightings = [Sighting(word, context) for context in contexts for word in context.split() if "@" in word]
    return best_address(sightings, hosts)


def test_the_order_of_preference_holds_in_any_order_of_finding():
    for better, worse in itertools.combinations(BEST_FIRST, 2):
        assert best(better, worse) == best(worse, better) == better


@pytest.mark.parametrize(
    "context",
    [
        "noreply@mill.co.uk",
        "orders-no-reply@mill.co.uk",
        "yourname@mill.co.uk",
        "firstname.lastname@mill.co.uk",
        "info@example.com",
        "info@yourdomain.com",
        "casework@ico.org.uk",
        "poststelle@datenschutz-berlin.de",
        "enquiries@trading.gov.uk",
        "0123456789abcdef0123456789abcdef@errors.example",
        "Website designed by Studio: hello@studio.example",
        "技术支持：某某网络 12345@qq.com",
        "Complain to the supervisory authority at mail@watch.example",
    ],
)
def test_some_addresses_are_never_the_best(context):
    assert best(context) is None


@pytest.mark.parametrize(
    ("context", "address"),
    [
        ("技术支持 help@mill.co.uk", "help@mill.co.uk"),
        ("Site by jo@studio.example | ana@gmail.com", "ana@gmail.com"),
        ("Site by Studio. Contact us: ana@gmail.com", "ana@gmail.com"),
    ],
)
def test_a_credit_nearby_does_not_spoil_the_sites_own(context, address):
    assert best(context) == address


def test_an_authority_may_be_the_site_itself():
    assert best("casework@ico.org.uk", hosts=["ico.org.uk"]) == "casework@ico.org.uk"


def test_among_equals_the_contact_page_decides():
    sightings = [Sighting("al@mill.co.uk", ""), Sighting("zoe@mill.co.uk", "", on_contact_page=True)]
    assert best_address(sightings, HOSTS) == "zoe@mill.co.uk"
