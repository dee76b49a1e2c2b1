"""Keeping passwords out of what people read."""

import re

_SECRET = re.compile(
    r"""(://(?:[^/\s:@]*:(?!@[^@\s]*(?:\s|$))(?=\S*@)  # user:password, which may hold an unescaped / or @
          |[^/\s:]*:(?=[^/\s]+@)))\S*@  # the same with an @ in the user's name
    |(://)[^/\s]*@  # a key, alone or before an empty password
    |([?&]password=)[^&\s]*""",
    re.VERBOSE,
)


def masked(text: str) -> str:
    """The text with the password of each URL in it replaced by stars. A login with no password is a key."""
    return _SECRET.sub(lambda match: f"{match[3]}***" if match[3] else f"{match[1] or match[2]}***@", text)
