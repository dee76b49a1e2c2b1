"""A short run of the fault runner, with each kind of fault once. `python -m bench.faults` is the long one."""

import pytest

from bench.faults.faults import faults_of
from bench.faults.rig import TOPOLOGIES
from bench.faults.runner import run


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("name", "pages_per_site", "spider"), [("service", 110, False), ("embedded", 50, False), ("embedded", 50, True)]
)
def test_faults_change_no_result(tmp_path, name, pages_per_site, spider):
    kinds = faults_of(TOPOLOGIES[name])
    tally = run(TOPOLOGIES[name], tmp_path, len(kinds), seed=1, spider=spider, pages_per_site=pages_per_site)
    assert tally.faults.keys() == kinds.keys()
    assert tally.requests < 2 * tally.rounds * tally.urls_a_round
