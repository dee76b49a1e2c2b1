"""Links that do something, and give no page."""

import re

from crawler.reasons import Reason

_SIGN_OUT = r"(?:log|sign)[-_]?(?:out|off)|abmelden|ausloggen|deconnexion|cerrar[-_]sesion|tuichu"
_BASKET = r"(?:cart|basket|bag|wish[-_]?list|compare|favou?rites?)"
_ACT = rf"{_SIGN_OUT}|add[-_]?(?:to)?[-_]?{_BASKET}|remove[-_]?from[-_]?{_BASKET}"
_ENDING = r"(?:\.(?:php|aspx?|ashx|jsp|do|action|cgi|cfm))?"
# Only a whole last segment or a whole parameter counts: /how-to-logout-safely and /docs/logout/examples are pages.
_acts = re.compile(
    rf"""/(?:{_ACT}){_ENDING}(?:/\d+)?/?(?:$|[?;])
    | /(?:{_BASKET}|product_compare)/(?:index/)?(?:add|remove|delete|clear|change){_ENDING}(?:$|[/?])
    | /comment/reply/
    | [?&](?:{_ACT}|replytocom|remove_item|undo_item)(?:$|[=&])
    | [?&](?:action|act|do|op|mode?|task|cmd|a|route)=(?:\w+(?:[./]|%2f))?(?:{_ACT}|buy_now|add_product)(?:$|&)
    """,
    re.VERBOSE,
).search
_is_of_reference = re.compile(r"/(?:docs?|reference|manual|help|wiki|tags?|man)/[^?]*$").search
_HIDDEN_ADDRESS = "/cdn-cgi/l/email-protection"


def action_reason(url: str) -> Reason | None:
    """For a normalised URL that signs out, fills a basket, replies to a comment or stands for a hidden address."""
    target = url[url.index("/", 8) :].lower()
    if target.startswith(_HIDDEN_ADDRESS):
        return Reason.ADDRESS_LINK
    return Reason.ACTS if _acts(target) and not _is_of_reference(target) else None
