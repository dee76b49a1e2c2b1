"""One seed, as a person writes it."""

import re

from crawler.inputs.text import trim
from crawler.messages import Seed
from crawler.web.hosts import has_known_suffix, is_address
from crawler.web.urls import host_of, normalize
from crawler.web.widths import narrow

# The URL standard allows commas and quotes in a host. No real host has them, but a misread table does.
_LETTER = r"[^\x00-\x2c./:-@\[-^`{-\x7f\s。，；]"
_END = r"(?=[/\\?#]|$)"
_IPV6 = r"\[[0-9a-f:.]+\]"
_WITH_SCHEME = re.compile(rf"https?:[/\\]*+(?!https?[:/])(?:(?:{_LETTER}|[.。%])++|{_IPV6})(?::\d*)?{_END}", re.I)
_BARE = re.compile(
    rf"(?://)?(?:localhost|\d+\.\d+\.\d+\.\d+|{_IPV6}|(?:{_LETTER}++[.。])+(?![\d_-]){_LETTER}{{2,}}\.?)(?::\d+)?{_END}",
    re.I,
)
_SCHEME = re.compile(r"([a-z][a-z0-9+-]*):(?=\S)", re.I)
_EMAIL = re.compile(r"(?:mailto:)?[^:/@]*+@[^:/]*+", re.I)
# A password may hold any character, so everything between its colon and the last @ goes.
_LOGIN = re.compile(r"(?:(?<=://)[^/?#\s]*|(?:(?<=://)|^(?!.*://))[^/?#\s:\[]*:(?!\d*[/?#]).*)@", re.S)
_WRAPPERS = {'""', "''", "<>", "“”", "‘’", "()", "（）", "【】", "「」"}

# What people write around a URL. Brackets that touch a path are part of it, as in /wiki/Mill_(grinding).
_LABEL = re.compile(r"(?:[^\x00-\x7f]{1,8}|web(?:site)?|url|homepage)\s?(?:：|:(?!\d|//))\s*", re.I)
_REMARK = re.compile(r"(?<![^\x00-\x7f\s，；、：])[（【][^（【]{0,100}[）】)]|(?<=\s)[(\[][^(\[]{0,100}[)\]）]")
_REMARK_AFTER_HOST = re.compile(r"((?:https?://)?[\w.:-]+/?)\([^(]{0,100}[)）]", re.I)
_PUNCTUATION = ",;，；。、！？： \t"
_BEFORE_LAST_MARK = re.compile(r"((?:https?://)?[^/(]+?|.*(?:/|\.html?|\.php|\.aspx?))[.:!?)]{1,3}", re.I)
_BETWEEN_SITES = re.compile(r"\s+(?:(?:[/|&]|and|or|或|和)\s+)?|[，；、]|[,;|](?=\s|https?://|www\.)", re.I)
_BETWEEN_HOSTS = re.compile(r"[,;|]|/(?=www\.)")
_NOTHING_AROUND = re.compile(r"(?:https?://)?(?!.*/www\.)[\w.-]++(?:/[\w./?=&%-]*+)?(?<![.?])", re.ASCII)
_MAX_CELL_CHARS = 2000


def seeds_in(cell: str) -> list[Seed]:
    """One for each site that a cell or a line names, or one bad seed."""
    if _NOTHING_AROUND.fullmatch(cell):
        return [_parse(cell)]
    if len(cell) <= _MAX_CELL_CHARS:
        words = filter(None, _BETWEEN_SITES.split(_REMARK.sub(" ", cell)))
        parts = [part for word in words for part in _hosts_in(word) if not _LABEL.fullmatch(part)]
        if len(parts) > 1 and all(map(_is_site, seeds := [parse_seed(part) for part in parts])):
            return seeds
    return [parse_seed(cell)]


def _hosts_in(word: str) -> list[str]:
    hosts = list(filter(None, _BETWEEN_HOSTS.split(word)))
    return [word] if any("/" in host for host in hosts) else hosts


def _is_site(seed: Seed) -> bool:
    """Tells acme.com from report.pdf, which may be the rest of a path with a space in it."""
    if seed.url is None or not seed.bare:
        return seed.url is not None
    host = host_of(seed.url)
    return host.endswith((".example", ".test")) or is_address(host) or has_known_suffix(host)


def parse_seed(text: str) -> Seed:
    """Read a URL or a bare host name. A bad seed has no `url` and says why in `problem`."""
    text = trim(text)
    if text[:1] + text[-1:] in _WRAPPERS:
        text = trim(text[1:-1])
    if len(text) <= _MAX_CELL_CHARS and (plain := _without_remarks(text)) != text and (seed := _parse(plain)).url:
        return Seed(text, seed.url, seed.bare) if "@" not in text else seed
    return _parse(text)


def _without_remarks(text: str) -> str:
    text = text[label.end() :] if (label := _LABEL.match(text)) else text
    text = re.sub(r"(?<=[)）】\]])\.$", "", text.rstrip(_PUNCTUATION))
    text = narrow(text) if "．" in text.partition("/")[0] else text
    for remark in reversed(list(_REMARK.finditer(text))):
        if remark.end() == len(text) or remark.start() == 0:
            text = (text[: remark.start()] + text[remark.end() :]).strip(_PUNCTUATION)
    text = found[1] if (found := _REMARK_AFTER_HOST.fullmatch(text)) else text
    return found[1] if text.endswith((".", ":", "!", ")")) and (found := _BEFORE_LAST_MARK.fullmatch(text)) else text


def _parse(text: str) -> Seed:
    has_scheme = _WITH_SCHEME.match(text)
    if (has_scheme or _BARE.match(text)) and "\ufffd" not in text and not _has_second_url(text):
        url = normalize(text if has_scheme else "https://" + text.removeprefix("//"))
        if url:
            return Seed(text, url, not has_scheme)
    return _refusal(text)


def without_logins(text: str) -> str:
    """Text with the user name and password of any URL in it removed."""
    end = text.rfind("@") + 1  # Searching past it would take quadratic time.
    return _LOGIN.sub("", text[:end]) + text[end:]


def _has_second_url(text: str) -> bool:
    words = text.split()
    return len(words) > 1 and any(word.lower().startswith(("http://", "https://", "www.")) for word in words[1:])


def _refusal(text: str) -> Seed:
    if _EMAIL.fullmatch(text):
        return Seed(text, None, problem="an e-mail address, not a URL")
    shown = without_logins(text)
    if "@" in shown:  # Too broken to tell where a password would end.
        shown = re.sub(r"^(\w+:/+)?.*@", r"\1", shown, count=1, flags=re.S)
    scheme = _SCHEME.match(shown)
    if not text:
        problem = "no URL"
    elif scheme and scheme[1].lower() not in ("http", "https") and not _BARE.match(shown):
        problem = "only http and https URLs can be crawled"
    elif shown != text and (_WITH_SCHEME.match(shown) or _BARE.match(shown)):
        problem = "the URL holds a login; logins belong in a [[site]] rule of the settings"
    elif _has_second_url(text) and (_BARE.match(text.split()[0].rstrip(",;")) or scheme):
        problem = "more than one URL; give each its own line"
    elif "\ufffd" in text:
        problem = "a character could not be read; save the file as UTF-8"
    else:
        problem = "not a valid URL" if scheme else "not a URL or a host name"
    return Seed(shown, None, problem=problem)
