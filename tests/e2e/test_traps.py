"""A site behind a splash page and a session in the path, with a list that never ends."""

from tests.e2e.rig import fates, status
from tests.support.command import FLAT_OUT
from tests.support.site import linking, redirect

SESSION = "/(S(lit3py55t21z5v55vlm25s55))"


def test_a_messy_site_is_read_to_its_real_end_and_no_further(either_bus, cli, site):
    def page(visit):
        if not visit.path.startswith(SESSION):
            return redirect(SESSION + visit.path)
        path, _, number = visit.path.removeprefix(SESSION).partition("?page=")
        if path == "/list":
            n = int(number or 1)
            return linking(f"list?page={n + 1}", "logout", "gone", *[f"item{n}"] * (n <= 5), says=f"Page {n}")
        return "<h1>Page not found</h1>" if path == "/gone" else f"<p>Walrus {path}"

    site["/"], site["/robots.txt"], site.fallback = "<script>location.href = '/list'</script>", "", page
    either_bus.crawl(site.url, *FLAT_OUT)
    found = fates(cli, site.url)
    assert [found[f"/item{n}"] for n in range(1, 6)] == [200] * 5
    assert (found["/logout"], found["/gone"]) == ("skipped: link that acts", "failed: page says not found")
    (trap,) = status(cli).traps
    assert len(site.visits) < 150
    assert f"--not-a-trap '{trap.pattern}'" in cli.run("status").stdout.replace("\n", " ")
