"""Pages that say "not found" with a status of 200. One that merely talks about such errors is a page."""

import re
from collections.abc import Callable

from crawler.messages import ExtractionConfig
from crawler.parse.document import Document
from crawler.web.urls import path_of

_MAX_TEXT_CHARS = 8000
_MAX_PROSE_CHARS = 500
_PROSE_LINE_CHARS = 80
_MAX_BARE_CHARS = 200
_MAX_HEADLINE_CHARS = 120

_THING = r"(?:page|file|document|url|content|resource|article|product|post)"
_SAYS_SO = rf"""
    (?:(?:the|this|that)\ )?(?:requested\ )?{_THING}(?:\ you\b[a-z'\ ]{{0,30}}?)?\ (?:
        (?:was\ |is\ )?not\ found | (?:could\ ?n[o']t|can\ ?not|can't)\ be\ found
      | does\ ?n[o']t\ exist | no\ longer\ exists)
  | (?:we\ )?(?:could\ ?n[o']t|can\ ?not|can't)\ find\ (?:the|this|that)\ page(?:\ you\b[a-z'\ ]{{0,30}})?
  | no\ such\ page
  | (?:您?你?所?(?:要?[访訪][问問]|[请請]求|要找|查找)的|[该該此])?(?:[页頁]面|[网網][页頁]|文件|文章|[内內]容)
    (?:不存在|未找到|[没沒]有?找到|找不到了?|[无無]法找到|走[丢丟]了)(?:或已?[经經]?被?[删刪]除)?
  | (?:找不到|未找到|[无無]法找到)[该該此]?(?:[页頁]面|[网網][页頁])
  | (?:お探しの)?ページ[がは]見つかりません(?:でした)? | 페이지를\ 찾을\ 수\ 없습니다
  | seite\ (?:wurde\ )?nicht\ gefunden | page\ (?:introuvable|non\ trouvée) | p[aá]gina\ n(?:o|ão)\ encontrada
  | pagina\ (?:non\ trovata|niet\ gevonden) | страница\ не\ найдена | nie\ znaleziono\ strony | sayfa\ bulunamadı
"""
_CODE = r"(?:(?:error|http|fehler|erreur)\ )?404(?:\ ?(?:error|[错錯][误誤]))?"
_is_notice = re.compile(
    rf"(?:(?:sorry|w?h?oops|error|很?抱歉|[对對]不起)\W*)?"
    rf"(?:(?:{_CODE}\W*)?(?:{_SAYS_SO})(?:\W*404)?|{_CODE}\W*not\ found)\W*",
    re.VERBOSE,
).fullmatch
_is_terse_notice = re.compile(rf"(?:{_CODE}|not\ found)\W*", re.VERBOSE).fullmatch
_may_say_so = re.compile(r"404|f[iou]u?nd|exist|such|tro[uv]|encon|gevon|znal|[^\0-\xff]").search
"""A cheap test that every notice passes."""
_TITLE_PARTS = re.compile(r" [-–—·»:]+ |[|_]|(?<=[^\0-\x7f])-")
_names_the_error = re.compile(r"404|not.?found", re.IGNORECASE).search
_is_error_page = re.compile(
    r"(?:/(?:errors?|\w\w))?/(?:error.?)?(?:404\.\w+|(?:page.?)?not.?found(?:\.\w+|/)?)", re.I
).fullmatch


def make(config: ExtractionConfig) -> Callable[[Document], bool]:
    return says_not_found


def says_not_found(document: Document) -> bool:
    text = document.text
    if len(text) > _MAX_TEXT_CHARS or document.markup is None:
        return False
    if len(text) > _MAX_BARE_CHARS and not _may_say_so(
        f"{document.heading} {document.title[:_MAX_HEADLINE_CHARS]}".lower()
    ):
        return False
    title = _TITLE_PARTS.split(document.title[:_MAX_HEADLINE_CHARS])
    bare = text.partition("\n")[0] if len(text) <= _MAX_BARE_CHARS and not document.heading else ""
    parts = [part.strip().lower().replace("’", "'") for part in (document.heading, *title, bare)]
    if not (any(map(_is_notice, parts)) or any(map(_is_terse_notice, parts[:2]))):
        return False
    # At /status/404 and /errors/file-not-found the error is the subject.
    path = path_of(document.url)
    is_error_page = _is_error_page(path) or (path.rstrip("/") == "/404" and any(map(_is_notice, parts)))
    if _names_the_error(document.url.split("/", 3)[3]) and not is_error_page:
        return False
    return sum(len(line) for line in text.split("\n") if len(line) > _PROSE_LINE_CHARS) <= _MAX_PROSE_CHARS
