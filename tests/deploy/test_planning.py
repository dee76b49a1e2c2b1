"""What is decided on the operator's machine: hosts, roles, pins and a release's name."""

import re
from importlib import metadata
from itertools import compress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from crawler.errors import CrawlerError, UsageError
from crawler.inputs.config import load_settings
from crawler.settings import Settings
from deploy.agent.health import silent
from deploy.agent.protocol import State
from deploy.agent.supervisor import Program
from deploy.build import Build, pinned
from deploy.inventory import Inventory, Machine, read_inventory
from deploy.placement import check_one_store, place
from deploy.releases import rollback_target
from tests.deploy.rig import PROJECT

DEFAULTS = {"scheduler": 1, "downloader": 2, "parser": 2, "admin": 1}


def inventory_of(folder, text, chosen=None, encoding="utf-8"):
    (folder / "conf").mkdir(exist_ok=True)
    (folder / "conf/hosts.toml").write_text(text, encoding)
    (folder / "conf/workers.conf").write_text("[program:parser]\nnumprocs = 3 ; cores\n")
    return read_inventory(folder, chosen)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_hosts_have_names_addresses_and_counts(tmp_path, encoding):
    text = '[hosts.a]\r\naddress = "me@x.test:22"\r\nroles = ["parser"]\r\n[hosts."me@b.test"]\r\nroles.downloader = 4'
    hosts = inventory_of(tmp_path, text, "x.test, b.test,you@c.test:2,a,::1", encoding).chosen
    assert [(host.name, host.address, host.counts) for host in hosts] == [
        ("a", "me@x.test:22", {"parser": 3}),
        ("b.test", "me@b.test", {"downloader": 4}),
        ("c.test", "you@c.test:2", None),
        ("::1", "::1", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[hosts.a", "hosts.toml"),
        ("[host.a]", "hosts"),
        ("hosts = ['a']", "hosts"),
        ("[hosts.a.example.org]", "in quotes"),
        ("hosts.a.role = ['parser']", "roles"),
        ("hosts.a.roles = ['parsers']", "parser"),
        ("hosts.a.roles.parser = -1", "from 0 to"),
        ("hosts.a.roles.admin = 2", "from 0 to 1"),
        ("hosts.a.address = 'a; reboot'", "not of the form"),
        ("hosts.a.address = '-oProxyCommand=x'", "not of the form"),
        ("hosts.'a b'.address = 'a'", "name"),
        ('hosts.a.root = "a\\nb"', "control character"),
        ("hosts.a.address = 'x'\nhosts.b.address = 'x'", "two hosts"),
    ],
)
def test_a_wrong_hosts_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        inventory_of(tmp_path, text)


def test_the_examples_in_the_shipped_files_are_valid(tmp_path):
    def uncommented(name):
        return re.sub(r"(?m)^# (?=\[|\w+ = )", "", (PROJECT / "conf" / name).read_text())

    hosts = inventory_of(tmp_path, uncommented("hosts.toml")).listed
    check_one_store({host.name: host.counts for host in hosts})
    (tmp_path / "crawler.toml").write_text(uncommented("crawler.toml"))
    assert load_settings(tmp_path / "crawler.toml").tasks == Settings().tasks


@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1, unique=True), min_size=1, max_size=5))
def test_hosts_without_roles_get_one_scheduler_in_any_order_of_deploys(deploys):
    states = {}
    for names in deploys:
        hosts = [Machine(name, name, "", "", None, is_listed=False) for name in names]
        running = [name for name, state in states.items() if "scheduler" in state.counts]
        before = {name: states.get(name, State()) for name in names}
        placed = place(Inventory([], hosts, DEFAULTS, [], 0, 0), before, running)
        states |= {name: State("r", [], name, state.counts) for name, state in placed.items()}
    assert [name for name, state in states.items() if state.uses_store] == [deploys[0][0]]
    assert all(state.counts["parser"] == 2 for state in states.values())


@pytest.mark.parametrize(
    ("counts", "others"),
    [
        ({"a": {"scheduler": 1}, "b": {"scheduler": 1}}, []),
        ({"a": {"scheduler": 2}}, []),
        ({"b": {"scheduler": 1}}, ["a"]),
        ({"a": {"scheduler": 1}, "b": {"admin": 1}}, []),
    ],
)
def test_a_sqlite_store_stays_on_one_host(counts, others):
    with pytest.raises(UsageError, match=r"SQLite|PostgreSQL"):
        check_one_store(counts, others)


@pytest.mark.parametrize("other", [{"host": "b"}, {"release": "old"}, {"pid": 8}, {"role": "downloader"}])
def test_only_a_worker_itself_can_report_in(other):
    programs = [Program(f"{role}-0", role, "RUNNING", 7, 9, 0) for role in ("parser", "admin")]
    report = {"host": "a", "release": "new", "role": "parser", "pid": 7}
    assert silent(programs, [report], State("new", name="a")) == []
    assert silent(programs, [report | other], State("new", name="a")) == programs[:1]


def test_pins_cover_what_dependencies_need():
    assert {f"{name}=={metadata.version(name)}" for name in ("requests", "idna")} < pinned([Requirement("requests")])
    with pytest.raises(UsageError, match="pip install 'requests<1'"):
        pinned([Requirement("requests<1")])


def test_a_release_is_named_after_what_hosts_run(operator, monkeypatch):
    def name_after(path, text):
        operator.write(path, text)
        return Build(operator.project, []).name

    first = name_after("conf/crawler.toml", "")
    assert first == name_after("conf/hosts.toml", "# a") == name_after("README.md", "") == name_after("conf/.swp", "")
    names = [first, name_after("conf/crawler.toml", "rate = 1"), name_after("crawler/new.py", "")]
    monkeypatch.setenv("CRAWLER_BROKER", "amqp://other.test")
    assert len({*names, Build(operator.project, []).name}) == 4


def fleet_of(*histories):
    return {f"host{n}": State(names.split()[0], names.split()[1:]) for n, names in enumerate(histories)}


@pytest.mark.parametrize(
    ("histories", "target"),
    [(("c b a", "c b a"), "b"), (("c b a", "b a"), "b"), (("c b a", "c a"), "a"), (("b+1 a", "b+1 a"), "a")],
)
def test_a_rollback_takes_all_hosts_to_one_release(histories, target):
    assert rollback_target(fleet_of(*histories), None) == target


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [(None, "1-ab is not on host1"), ("ab", "not on host1"), ("1-", "several"), ("x", "no release")],
)
def test_a_rollback_that_cannot_end_on_one_release_is_refused(wanted, cause):
    with pytest.raises(CrawlerError, match=cause):
        rollback_target(fleet_of("1-cd 1-ab", "1-cd"), wanted)


@given(st.lists(st.lists(st.booleans(), min_size=3, max_size=3), max_size=4))
def test_a_rollback_goes_forward_on_no_host_whichever_hosts_missed_deploys(deploys):
    states = dict.fromkeys("abc", State("0"))
    for number, reached in enumerate([*deploys, [True, False, False]], 1):
        states |= {name: states[name].forward_to(str(number)) for name in compress(states, reached)}
    target = rollback_target(states, None)
    assert target == max(set.intersection(*(set(state.releases) for state in states.values())))
    for state in states.values():
        assert state.back_to(target).releases == [each for each in state.releases if each <= target]
