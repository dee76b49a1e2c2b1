"""An admin with finished crawls that have something for every screen. Tests leave them as they are."""

from urllib.parse import quote

from tests.admin.rig import LOOPBACK, Admin
from tests.support.command import FLAT_OUT
from tests.support.news import story
from tests.support.site import Site, linking

CHINESE_PATH = quote("/产品/龙井")
LONG_PATH = "/archive/" + "_".join(f"part{number}" for number in range(30))
LONG_TEXT = "filler words. " * 6000 + "The art of tea is no party. 台灣的烏龍茶。" + "𠮷 more words. " * 5000
SHOP = (
    "<title>Shop</title><script>window.hacked=1</script><img src=x onerror=window.hacked=1>"
    '<div class="card"><h2>Longjing</h2><b>¥1,200.50</b></div>'
    '<div class="card"><h2>&lt;img src=x onerror=window.hacked=1&gt;</h2><b>¥80</b></div>'
)
STORIES = {"Walrus one": "2026-01-05", "Walrus two": "2026-03-05", "Walrus and seal": "2026-03-20", "Walrus four": None}


def _fill_reading(site):
    titles = {"/a": "apple", "/b": "Banana", "/c": "École", "/d": "zebra", CHINESE_PATH: "龙井"}
    for path, title in titles.items():
        site[path] = f"<title>{title}</title><p>All about {title}: write to {path[1].strip('%') or 'tea'}@example.org"
    site["/long"], site["/shop"] = f"<title>Long</title><p>{LONG_TEXT}", SHOP
    site[LONG_PATH] = "<title>Old</title>" + linking(LONG_PATH + "-gone")
    site["/"] = "<title>Home</title>" + linking(*titles, "/long", "/shop", LONG_PATH, "/m.png", "/Z.png", "/a.png")


def _fill_news(site):
    for number, (title, date) in enumerate(STORIES.items()):
        site[f"/{number}"] = story(title, date=date)
    site["/"] = linking(*(f"/{number}" for number in range(len(STORIES))))


class Showroom(Admin):
    """Its crawls are `reading`, `news` and `firms`."""

    def __init__(self, cli):
        self.sites = self.site, news, good, form, silent = [Site() for _ in range(5)]
        _fill_reading(self.site)
        _fill_news(news)
        good["/"] = '<p>Write to <a href="mailto:sales@tea-house.cn">us</a> or call +86 571 8765 4321'
        form["/"] = '<title>Kiln</title><p>Pots of every kind. <a href="/contact">Contact</a>'
        form["/contact"] = (
            '<form method="post"><input type="email" name="email"><textarea name="message"></textarea></form>'
        )
        silent["/"] = "<title>Loom</title><p>We weave, and that is all."
        (cli.folder / "firms.csv").write_text(f"firm,site\n茶庄,{good.url}\nKiln,{form.url}\nLoom,{silent.url}\n")
        cli.run("crawl", self.site.url, "--name", "reading", *FLAT_OUT)
        cli.run("crawl", news.url, "--name", "news", "--keyword", "walrus", "--keyword", "seal", *FLAT_OUT)
        cli.run("contacts", "firms.csv", "-o", "sheet.csv", "--allow-network", LOOPBACK, *FLAT_OUT)
        super().__init__(cli)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for site in self.sites:
            site.close()
        self.close()
