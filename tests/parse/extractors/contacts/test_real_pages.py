from bench import contacts
from tests.support.parts import shared_data


def test_real_pages_give_what_they_gave_when_labelled_and_nothing_known_to_be_false():
    shared_data("news-pages")
    shared_data("articles")
    addresses, phones = contacts.findings()
    assert len(addresses) >= 125
    assert not addresses.keys() & {"info@spam.giromatch.com", "info@cluttereawag.ch"}
    assert len(phones) >= 80
    faxes = {"+12026288503", "+41417619725", "+41587655028", "+4922116423990"}
    assert not phones.keys() & {*faxes, "+21622223871"}
