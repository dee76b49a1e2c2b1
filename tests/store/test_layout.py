import re
from pathlib import Path

import crawler


def test_all_sql_is_in_the_store():
    package = Path(crawler.__file__).parent
    sql = re.compile(r"\b(SELECT .+ FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET|CREATE TABLE)\b")
    holders = {path.relative_to(package).parts[0] for path in package.rglob("*.py") if sql.search(path.read_text())}
    assert holders == {"store"}
