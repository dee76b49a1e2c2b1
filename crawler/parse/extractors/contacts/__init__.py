"""What a contact sheet needs of a page besides its e-mail addresses. It runs under `--focus contacts`."""

from collections.abc import Callable

from crawler.messages import Clue, ClueKind, ExtractionConfig
from crawler.parse.document import Document
from crawler.parse.extractors.contacts.links import contact_links
from crawler.parse.extractors.contacts.phones import find_phones
from crawler.parse.extractors.contacts.signs import has_contact_form, hides_address, is_parked
from crawler.parse.extractors.contacts.social import find_profiles
from crawler.parse.extractors.emails import EmailParser
from crawler.web.hosts import site_of
from crawler.web.mailboxes import Sighting, is_main_box, is_worth_writing_to
from crawler.web.urls import host_of

_SIGNS = {ClueKind.HIDDEN_ADDRESS: hides_address, ClueKind.FORM: has_contact_form, ClueKind.PARKED: is_parked}


def make(_: ExtractionConfig) -> Callable[[Document], list[tuple[str, str, int]]]:
    """It gives rows of the table `clues`."""
    return lambda document: [(value, kind.value, weight) for kind, value, weight in find_clues(document)]


def find_clues(document: Document) -> list[Clue]:
    phones, host = find_phones(document), host_of(document.url)
    sightings = (Sighting(*each) for each in EmailParser().parse(document))
    addresses = [each.address for each in sightings if is_worth_writing_to(each, host)]
    is_complete = bool(phones) and any(map(is_main_box, addresses))
    return [
        Clue(ClueKind.READ),
        *([Clue(ClueKind.ANSWER, site_of(document.url), int(is_complete))] if addresses else []),
        *(Clue(ClueKind.PHONE, phone, -place) for place, phone in enumerate(phones)),
        *(Clue(ClueKind.PROFILE, *each) for each in find_profiles(document).items()),
        *(Clue(ClueKind.CONTACT_LINK, *each) for each in contact_links(document).items()),
        *(Clue(kind) for kind, shows in _SIGNS.items() if shows(document)),
    ]
