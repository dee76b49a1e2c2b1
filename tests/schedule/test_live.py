"""What a scheduler says of itself."""

import pytest

from crawler.commands import Seeds
from crawler.inputs.seeds import parse_seed
from crawler.schedule.core import Scheduler, Tick


@pytest.mark.parametrize(("embedded", "warnings"), [(False, ["no downloader is running"]), (True, [])])
def test_only_the_service_misses_its_workers(rig, embedded, warnings):
    assert rig.db.try_lock()
    scheduler = Scheduler(rig.db, rig.settings, now := 1_700_000_000.0)
    scheduler.live.now.embedded = embedded
    scheduler.step([Seeds("default", [parse_seed("http://a.test/")], {"rate": None})], now)
    for later in range(1, 4):
        scheduler.step([], now + later, Tick(True, 0, 0))
    assert scheduler.live.now.warnings == warnings
