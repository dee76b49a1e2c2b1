"""Profiles on social networks: telling one from a share button or a post, and a site's own from other people's."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple
from urllib.parse import unquote

from crawler.web.mailboxes import is_named_after

_NAME = r"(?P<name>[\w.%-]{2,100})"
_TAB = r"(?:/(?:about|home|profile|featured|videos|posts|jobs))?"
# By network: its hosts, and the path of a profile.
_NETWORKS = {
    "www.linkedin.com": ("linkedin.com linkedin.cn", rf"(?:company|school|showcase|in)/{_NAME}"),
    "www.facebook.com": (
        "facebook.com fb.com",
        rf"(?:p/|profile\.php\?id=|(?:pages|people)/(?=.+/\d))?{_NAME}(?:/\d+)?",
    ),
    "x.com": ("x.com twitter.com", rf"@?{_NAME}"),
    "www.instagram.com": ("instagram.com", _NAME),
    "www.youtube.com": ("youtube.com", rf"(?:@|c/|user/|channel/)?{_NAME}"),
    "www.tiktok.com": ("tiktok.com", f"@{_NAME}"),
    "www.threads.net": ("threads.net threads.com", f"@{_NAME}"),
    "www.pinterest.com": ("pinterest.com pinterest.co.uk pinterest.de pinterest.fr", _NAME),
    "www.xing.com": ("xing.com", rf"(?:companies|company|pages|profile)/{_NAME}"),
    "bsky.app": ("bsky.app", f"profile/{_NAME}"),
    "github.com": ("github.com", _NAME),
    "t.me": ("t.me telegram.me", _NAME),
    "vk.com": ("vk.com", _NAME),
    "weibo.com": ("weibo.com weibo.cn", rf"(?:u/)?{_NAME}"),
    "www.zhihu.com": ("zhihu.com", rf"(?:org|people)/{_NAME}"),
    "space.bilibili.com": ("space.bilibili.com", _NAME),
    "www.douyin.com": ("douyin.com", f"user/{_NAME}"),
    "www.xiaohongshu.com": ("xiaohongshu.com", f"user/profile/{_NAME}"),
}
_BY_HOST = {
    host: (network, re.compile(rf"(?P<path>{path}){_TAB}/?(?:[?&].*)?"))
    for network, (hosts, path) in _NETWORKS.items()
    for host in hosts.split()
}
_URL = re.compile(r"https?://(?P<site>(?:(?:www|m|mobile|web|[a-z]{2}(?:-[a-z]{2})?)\.)?(?P<host>[^/]+))/(?P<rest>.*)")
# The networks' own pages, and the accounts that site builders leave in their templates.
_NO_PROFILE = re.compile(
    r"share\w*|intent|dialog|plugins|login|signup|home|search|hashtag|explore|watch|playlist|results|embed|feed|tr"
    r"|about|help|legal|privacy|polic(?:y|ies)|terms|tos|settings|business|groups|events|pages|sponsors|.*\.(?:php|html|js)"
    r"|your\w*|username|facebook|twitter|instagram|wix\w*|shopify|squarespace|wordpress\w*|weebly|godaddy|envato",
    re.IGNORECASE,
)
_MAX_EQUALS = 2
"""More profiles than this on one network, with nothing to choose between them, are the staff's or the clients'."""


class Profile(NamedTuple):
    """An account on a network."""

    network: str
    name: str
    url: str
    """Without tracking parameters and tabs."""


def profile_at(url: str) -> Profile | None:
    """The profile that a normalised URL shows, if it shows one."""
    parts = _URL.fullmatch(url)
    if parts is None or (known := _BY_HOST.get(parts["host"])) is None:
        return None
    network, pattern = known
    found = pattern.fullmatch(parts["rest"])
    if found is None or _NO_PROFILE.fullmatch(found["name"]):
        return None
    return Profile(network, unquote(found["name"]), f"https://{parts['site']}/{found['path']}")


def own_profiles(links: Iterable[tuple[str, int]], hosts: Collection[str]) -> list[str]:
    """On each network, those named after the site, or else those with the most weight. `links` are URL and weight."""
    weights: Counter[tuple[str, str]] = Counter()
    profiles: dict[tuple[str, str], Profile] = {}
    for url, weight in sorted(links):
        if profile := profile_at(url):
            key = profile.network, profile.name.lower()
            profiles.setdefault(key, profile)
            weights[key] += weight
    own = []
    for network in _NETWORKS:
        keys = [key for key in profiles if key[0] == network]
        keys = [key for key in keys if "linkedin.com/in/" not in profiles[key].url] or keys
        if not (chosen := [key for key in keys if is_named_after(key[1], hosts)]):
            most = max((weights[key] for key in keys), default=0)
            chosen = [key for key in keys if weights[key] == most]
            chosen = chosen if len(chosen) <= _MAX_EQUALS else []
        own += [profiles[key].url for key in chosen]
    return own
