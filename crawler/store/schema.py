"""The migrations, and what the names in them mean. No other list of tables is kept.

A migration is one script for both engines. A word in braces is a type from `Database.types`, and a statement that
only one engine runs follows the line `-- sqlite only` or `-- postgres only`. A table with a column named

- `page_id` holds a page's findings. They go when the page is replaced, and PostgreSQL gets a view of them;
- `url_id`, `page_id` or `crawl_id` loses a crawl's rows when the crawl is deleted.

`page_id` starts an index, as does `url_id` in a table without a `crawl_id`.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_HERE = Path(__file__).parent


def migrations() -> list[Path]:
    return sorted(_HERE.glob("migrations/*.sql"))


def statements(script: Path, engine: str, types: Mapping[str, str]) -> Iterator[str]:
    text = re.sub(r"\{([A-Z]+)\}", lambda word: types[word[1]], script.read_text("utf-8"))
    for statement in re.sub(r"--(?! \w+ only\n).*", "", text).split(";"):
        only = re.search(r"-- (\w+) only", statement)
        if statement.strip() and (not only or only[1] == engine):
            yield statement


def table_names() -> list[str]:
    """All that the migrations ever gave a table. The user's own tables in the same database are not among them."""
    text = "".join(script.read_text("utf-8") for script in migrations())
    return list(dict.fromkeys(re.findall(r"(?:CREATE TABLE|RENAME TO) (\w+)", text)))
