"""Which of a site's e-mail addresses a person would write to."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import NamedTuple

from crawler.web.hosts import is_address, registrable_domain
from crawler.web.widths import narrow


class Sighting(NamedTuple):
    """An address on one page, with the words around it."""

    address: str
    context: str
    on_contact_page: bool = False


class _Box(IntEnum):
    """What the name before the `@` says of a mailbox, the best first."""

    GENERAL = 0
    SALES = 1
    SERVICE = 2
    PERSON = 3
    ONE_PURPOSE = 4


class _Owner(IntEnum):
    """What the domain says of whose it is."""

    SITE = 0
    NAMESAKE = 1
    MAIL_PROVIDER = 2
    STRANGER = 3


def _starts_with(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{'|'.join(words.split())})(?![a-z])")


_BOXES = {
    _Box.ONE_PURPOSE: re.compile(
        r"(?:^|[._-])(?:dpo|dsb|privacy|datenschutz\w*|data.?protection|gdpr|rgpd|legal|compliance|abuse|security|dmca"
        r"|copyright|(?:web|post|host)master|jobs?|careers?|hr|recruit\w*|bewerbung\w*|karriere|zhaopin|presse?|media"
        r"|pr|ir|investors?|billing|invoices?|accounts|accounting|rechnung\w*|newsletter|complaints?|jubao|tousu"
        r"|returns|whistleblow\w*)(?![a-z])"
    ),
    _Box.GENERAL: _starts_with(
        "infos? information contact contactus contacto contato contatti kontakt hello hallo hi hola bonjour office "
        "enquiry enquiries inquiry inquiries general mail post reception welcome zentrale buero accueil biuro bilgi"
    ),
    _Box.SALES: _starts_with(
        "sales? orders? export trade business bd vertrieb verkauf anfragen? bestellung ventas vendas ventes vendite "
        "commercial comercial verkoop xiaoshou quotes? bookings? reservations? shop"
    ),
    _Box.SERVICE: _starts_with("services? support help customer[a-z]* care kundenservice kefu kf team admin marketing"),
}
_UNREAD_BOX = re.compile(
    r"(?:^|[._+-])(?:no[._-]?reply|do[._-]?not[._-]?reply|ne[._-]?pas[._-]?repondre|mailer-daemon|bounces?|unsubscribe"
    r"|spamtrap|honeypot)(?![a-z])|^[0-9a-f]{24,}$"
)
_PLACEHOLDER_BOX = re.compile(
    r"you|(?:your|ihre?|deine?|votre|tu)[._-]?(?:e?-?mail|name|address|nom|correo)\w*|(?:user)?name|user|someone"
    r"|somebody|example|sample|test|foo|x{3,}|(?:john|jane)[._-]?doe|(?:max|erika)?[._-]?muster(?:mann|frau)?"
    r"|first(?:name)?[._-]?(?:last|sur)(?:name)?|name[._-]surname|vorname[._-]nachname|prenom[._-]nom|zhangsan"
)
_PLACEHOLDER_DOMAIN = re.compile(
    r"(?:example|domain|company|website|mysite|test|sample|address|x{3,})\.com"
    r"|(?:(?:your|my|ihre?|deine?)-?(?:domain|company|site|website|e?mail|store|firma)(?:name)?|beispiel|exemple"
    r"|ejemplo|muster(?:firma|mann))\..*"
)
_MAIL_PROVIDER = re.compile(
    r"(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|aol|icloud|me|proton|protonmail|gmx|web|t-online|posteo"
    r"|freenet|bluewin|orange|wanadoo|free|libero|btinternet|btconnect|comcast|mail|yandex|wp|seznam|qq|foxmail|163|126"
    r"|139|189|263|yeah|sina|sohu|aliyun|21cn|hinet|naver|daum|hanmail)\.\w+(?:\.\w+)?"
)
# Authorities, and the firms that a site's privacy notice or its software names.
_THIRD_PARTY_DOMAIN = re.compile(
    r"(?:^|\.)(?:gov|gouv|gob|govt)(?:\.[a-z]{2})?$|datenschutz|ombuds|schlicht|dataprotection|datatilsynet"
    r"|(?:^|\.)(?:ico\.org\.uk|fca\.org\.uk|cnil\.fr|aepd\.es|gpdp\.it|garanteprivacy\.it|europa\.eu|bund\.de"
    r"|ldi\.nrw\.de|lda\.bayern\.de|lfdi\.bwl\.de|autoriteitpersoonsgegevens\.nl|bafin\.de|12377\.cn|sentry\.io"
    r"|wixpress\.com|wix\.com|shopify\.com|squarespace\.com|godaddy\.com|cloudflare\.com|google\.com|paypal\.com)$"
)
_THIRD_PARTY_WORDS = re.compile(
    r"\b(?:(?:web ?)?site|design(?:ed)?|developed|built|created|hosted|theme|maintained) by\b|\bweb ?(?:design|agency)"
    r"|\bwebagentur|\b(?:realisierung|umsetzung|programmierung|gestaltung|hosting|réalisation|hébergeur|diseño web)\b"
    r"|site (?:réalisé|créé) par|技[术術]支[持援]|[网網]站(?:建[设設]|[设設][计計]|[制製]作)"
    r"|supervisory authority|regulat(?:or|ed by)|ombudsman|commissioner|aufsichtsbehörde|landesbeauftragte|schlichtung"
    r"|autorité de contrôle|[监監][管督](?:部[门門]|[机機][构構]|管理局)"
)
_OWN_WORDS = re.compile(r"\b(?:contact|e-?mail|write to|reach) us\b|[联聯][系繫絡]我[们們]|©|copyright")
_MIN_NAME_CHARS = 4


def best_address(sightings: Iterable[Sighting], hosts: Collection[str]) -> str | None:
    """For the site at `hosts`. None if all are a third party's, placeholders, or read by nobody."""
    sightings = list(sightings)
    owners = {address: _owner(address, hosts) for address in {each.address for each in sightings}}
    refused = {each.address for each in sightings if _is_refused(each, owners[each.address])}
    pages = Counter(each.address for each in sightings)
    on_contact_page = {each.address for each in sightings if each.on_contact_page}
    boxes_at = Counter(_domain(address) for address in owners)

    def rank(address: str) -> tuple[object, ...]:
        owner, box = owners[address], _box(address)
        prominence = address not in on_contact_page, -pages[address], -boxes_at[_domain(address)]
        return owner is _Owner.STRANGER, box is _Box.ONE_PURPOSE, owner, box, prominence, len(address), address

    return min(owners.keys() - refused, key=rank, default=None)


def is_worth_writing_to(sighting: Sighting, host: str) -> bool:
    """Whether it is so good that only a contact page is likely to have a better one."""
    owner, box = _owner(sighting.address, [host]), _box(sighting.address)
    return box <= (_Box.SALES if owner is _Owner.STRANGER else _Box.PERSON) and not _is_refused(sighting, owner)


def is_main_box(address: str) -> bool:
    return _box(address) <= _Box.SALES


def is_named_after(name: str, hosts: Iterable[str]) -> bool:
    """Whether a name, such as `mill-bakery`, holds that of a site, such as `www.mill.example`, or the reverse."""
    name = _letters(name)
    for host in hosts:
        site = "" if is_address(host) else _letters(registrable_domain(host).partition(".")[0])
        shorter, longer = sorted((name, site), key=len)
        if shorter and (shorter == longer or (len(shorter) >= _MIN_NAME_CHARS and shorter in longer)):
            return True
    return False


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _domain(address: str) -> str:
    return registrable_domain(address.rpartition("@")[2])


def _box(address: str) -> _Box:
    name = address.partition("@")[0]
    if _BOXES[_Box.ONE_PURPOSE].search(name):
        return _Box.ONE_PURPOSE
    return next((box for box, pattern in _BOXES.items() if pattern.match(name)), _Box.PERSON)


def _owner(address: str, hosts: Collection[str]) -> _Owner:
    domain = _domain(address)
    if domain in map(registrable_domain, hosts):
        return _Owner.SITE
    if _MAIL_PROVIDER.fullmatch(domain):
        return _Owner.NAMESAKE if is_named_after(address.partition("@")[0], hosts) else _Owner.MAIL_PROVIDER
    return _Owner.NAMESAKE if is_named_after(domain.partition(".")[0], hosts) else _Owner.STRANGER


def _is_refused(sighting: Sighting, owner: _Owner) -> bool:
    name, _, domain = sighting.address.rpartition("@")
    if _UNREAD_BOX.search(name) or _PLACEHOLDER_BOX.fullmatch(name):
        return True
    if owner is _Owner.SITE:
        return False
    if _PLACEHOLDER_DOMAIN.fullmatch(_domain(sighting.address)):
        return True
    return owner is not _Owner.NAMESAKE and bool(_THIRD_PARTY_DOMAIN.search(domain) or _is_credit(sighting))


def _is_credit(sighting: Sighting) -> bool:
    """Whether the words that lead up to the address introduce an agency or an authority."""
    before = narrow(sighting.context).lower().partition(sighting.address)[0]
    lead = _OWN_WORDS.split(before.rpartition("@")[2])[-1]
    return _THIRD_PARTY_WORDS.search(lead) is not None
