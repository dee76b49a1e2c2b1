import pytest

from crawler.parse.extractors.not_found import says_not_found
from crawler.parse.readers import read_document

MENU = "<ul>" + "<li><a href=/a>A section of the site</a>" * 60 + "</ul>"
PROSE = "<p>" + "A server answers so when it has nothing at the address that it was given. " * 12


@pytest.mark.parametrize(
    ("path", "markup", "expected"),
    [
        ("/a", f"{MENU}<h1>Oops! That page can’t be found.</h1>", True),
        ("/a", f"<title>Page not found | Mill</title>{MENU}", True),
        ("/a", f"<title>404</title>{MENU}", True),
        ("/a", "<p>The page you are looking for does not exist.", True),
        ("/a", f"<title>页面不存在_某某公司</title>{MENU}", True),
        ("/a", "<h1>抱歉，您访问的页面不存在或已被删除！</h1>", True),
        ("/a", "<h1>Fehler 404: Seite nicht gefunden</h1>", True),
        ("/404.html", "<h1>404 Not Found</h1>", True),
        ("/a", f"<h1>404 Not Found</h1>{PROSE}", False),
        ("/a", "<h1>How to mend a page not found error</h1>", False),
        ("/a", "<h1>Missing hiker not found</h1>", False),
        ("/a", "<title>Peugeot - 404 - Cars</title>", False),
        ("/a", "<div hidden><h1>Page not found</h1></div><p>Welcome", False),
        ("/status/404", "<h1>404 Not Found</h1>", False),
        ("/404", "<p>404", False),
        ("/a", f"<p>404{MENU}"[:150], False),
    ],
)
def test_a_notice_is_told_from_a_page_about_one(path, markup, expected):
    document = read_document("http://site.example" + path, markup.encode(), "text/html; charset=utf-8")
    assert says_not_found(document) is expected


NOTICES = """No such page|This page no longer exists|We can't find that page|Page introuvable|Page non trouvée
Página no encontrada|Pagina non trovata|Pagina niet gevonden|Seite nicht gefunden|Страница не найдена|Sayfa bulunamadı
Nie znaleziono strony|ページが見つかりません|페이지를 찾을 수 없습니다|找不到網頁"""


@pytest.mark.parametrize("notice", NOTICES.replace("\n", "|").split("|"))
def test_each_language_among_a_menu(notice):
    assert says_not_found(read_document("http://a.example/b", f"{MENU}<h1>{notice}</h1>".encode(), "text/html"))
