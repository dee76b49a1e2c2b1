"""What a recrawl needs to know to leave pages alone: which ones list others, and what sitemaps say of the rest."""

from collections.abc import Mapping, Sequence

from crawler.store.database import Database
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.urls import rows_at, urls_between

_MOST_REVISITS = 10_000


def new_pages_tally(crawl: CrawlRecord) -> str:
    """The name under which a round's new pages are counted towards its budget."""
    return f"new in round {crawl.round}"


def clear_tallies(db: Database, crawl: CrawlRecord) -> None:
    db.run("DELETE FROM tallies WHERE crawl_id = ? AND substr(state, 1, 12) = 'new in round'", crawl.id)


# `+ 0` and CROSS JOIN keep SQLite from walking all the URLs, of which few may be pages.
_PAGE_URLS = "pages CROSS JOIN urls WHERE id = url_id AND pages.crawl_id + 0 = ?"


def count_pages_before(db: Database, crawl_id: int, round: int) -> int:
    """Those that were last asked for in an earlier round."""
    return int(db.value(f"SELECT count(*) FROM {_PAGE_URLS} AND round < ?", crawl_id, round))


def count_left_alone(db: Database, crawl: CrawlRecord) -> int:
    return count_pages_before(db, crawl.id, crawl.round)


def unseen_pages(db: Database, crawl: CrawlRecord) -> list[tuple[str, str, int]]:
    """State, reason and count of the stored pages that are due, or that gave no answer to compare."""
    sql = f"SELECT state, coalesce(reason, ''), count(*) FROM {_PAGE_URLS} AND state != 'fetched'"
    return db.rows(f"{sql} GROUP BY 1, 2 ORDER BY 3 DESC, 2", crawl.id)


# Pages that list others


def links_and_text_length(db: Database, url_id: int) -> tuple[list[str], int | None]:
    """The links that are followed from a URL. The length is None for a sitemap or a feed, which is no page."""
    links = db.column("SELECT targets FROM links WHERE url_id = ? AND kind != 'nofollow'", url_id)
    length = db.value("SELECT length(text) FROM pages JOIN texts ON texts.id = text_id WHERE url_id = ?", url_id)
    return "\n".join(links).split(), length


def sample_of_links(db: Database, crawl_id: int, origin: str, size: int) -> list[list[str]]:
    """The links of each of a site's first pages."""
    followed = "(SELECT targets FROM links WHERE url_id = urls.id AND kind = 'followed')"
    sql = f"SELECT {followed} FROM urls WHERE crawl_id = ? AND is_page = 1 AND {urls_between(db)} LIMIT {size}"
    found = db.column(sql, crawl_id, *[f"{origin}.~"] * 2, *[f"{origin}0"] * 2)  # "/" sorts between these.
    return [(targets or "").split() for targets in found]


def pages_among(db: Database, crawl_id: int, urls: list[str]) -> dict[str, str]:
    """Those that are pages or lead to one by a redirect, each with where it was found."""
    sql = "SELECT url, found_on FROM urls WHERE crawl_id = ? AND (is_page = 1 OR redirect IS NOT NULL)"
    return dict(rows_at(db, sql, crawl_id, urls))


def led_to_others(db: Database, crawl_id: int, urls: list[str]) -> set[str]:
    """It reads all of the crawl's URLs, so ask about many at once."""
    sql = "SELECT DISTINCT found_on FROM urls WHERE crawl_id = ? AND found_on IN"
    return {url for (url,) in db.rows_among(sql, crawl_id, among=urls)}


# Sitemaps' dates


def save_lastmods(db: Database, crawl: CrawlRecord, sitemap_id: int, lastmods: Mapping[int, str], at: float) -> None:
    """By the ids of their URLs."""
    old: dict[int, str] = dict(db.rows("SELECT url_id, lastmod FROM lastmods WHERE sitemap_id = ?", sitemap_id))
    moved = [(url_id, new) for url_id, new in {**dict.fromkeys(old, ""), **lastmods}.items() if new != old.get(url_id)]
    db.insert(
        "lastmods",
        "url_id, sitemap_id, lastmod, first_round, moved_round, moved_at",
        [(url_id, sitemap_id, lastmod, crawl.round, crawl.round, at) for url_id, lastmod in moved],
        "ON CONFLICT (url_id, sitemap_id) "
        "DO UPDATE SET lastmod = excluded.lastmod, moved_round = excluded.moved_round, moved_at = excluded.moved_at",
    )


def dated_honestly(db: Database, crawl: CrawlRecord, url_ids: Sequence[int]) -> set[int]:
    """Those of the URLs that have a date in a sitemap that has proved honest."""
    honest = "SELECT sitemap_id FROM tested_sitemaps WHERE crawl_id = ? AND failed_round IS NULL"
    if db.row(honest, crawl.id) is None:
        return set()
    sql = f"SELECT url_id FROM lastmods WHERE lastmod != '' AND sitemap_id + 0 IN ({honest}) AND url_id IN"
    return {url_id for (url_id,) in db.rows_among(sql, crawl.id, among=url_ids)}


def judge_sitemaps(db: Database, crawl: CrawlRecord) -> None:
    """A sitemap is honest once a changed page's date has moved, and never again once a changed page's has not."""
    moved = "moved_round > first_round AND moved_at > old_fetched_at"
    verdicts = db.rows(
        f"SELECT sitemap_id, min(CASE WHEN {moved} THEN 1 ELSE 0 END) FROM changes "
        "JOIN lastmods ON lastmods.url_id = changes.url_id JOIN urls ON urls.id = changes.url_id "
        "WHERE changes.crawl_id = ? AND changes.round = ? AND change = 'changed' AND urls.depth > 0 "
        f"AND lastmod != '' AND first_round < changes.round AND {_was_read(crawl)} GROUP BY sitemap_id",
        crawl.id,
        crawl.round,
    )
    db.insert(
        "tested_sitemaps",
        "crawl_id, sitemap_id, failed_round",
        [(crawl.id, sitemap_id, None if honest else crawl.round) for sitemap_id, honest in verdicts],
        "ON CONFLICT (crawl_id, sitemap_id) "
        "DO UPDATE SET failed_round = coalesce(tested_sitemaps.failed_round, excluded.failed_round)",
    )


def not_vouched_for(db: Database, crawl: CrawlRecord) -> list[str]:
    """Some of the pages that waited for their sitemap's word, and have not had it in this round."""
    seen_since = "moved_round < urls.round OR moved_at <= fetched_at"
    return db.column(
        "SELECT DISTINCT url FROM tested_sitemaps JOIN lastmods USING (sitemap_id) "
        "JOIN urls ON urls.id = lastmods.url_id JOIN pages ON pages.url_id = urls.id "
        "WHERE tested_sitemaps.crawl_id = ? AND coalesce(failed_round, ?) = ? AND urls.round < ? "
        "AND state = 'fetched' AND (lastmod != '' OR moved_round = ?) "
        f"AND NOT (failed_round IS NULL AND lastmod != '' AND ({seen_since}) AND {_was_read(crawl)}) "
        f"LIMIT {_MOST_REVISITS}",
        crawl.id,
        *[crawl.round] * 4,
    )


def _was_read(crawl: CrawlRecord) -> str:
    return (
        "EXISTS (SELECT 1 FROM urls sitemap JOIN links ON links.url_id = sitemap.id AND kind = 'listed' "
        f"WHERE sitemap.id = lastmods.sitemap_id AND sitemap.state = 'fetched' AND sitemap.round = {crawl.round})"
    )
