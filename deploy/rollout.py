"""The commands that change what hosts run, one host at a time."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from crawler.cli.common import say, show
from crawler.errors import CrawlerError, UsageError
from crawler.settings import DEFAULT_BROKER
from deploy import removal
from deploy.agent.protocol import BadRelease, HostError, State
from deploy.build import SETTINGS_FILE, Build, is_shared, read_settings
from deploy.fleet import Fleet
from deploy.inventory import checked_counts
from deploy.moves import Moves, check_moves
from deploy.placement import check_one_store, place
from deploy.releases import rollback_target
from deploy.ssh import Remote


def deploy(fleet: Fleet, moves: Moves) -> None:
    inventory = fleet.inventory
    build = Build(fleet.project, inventory.extras)
    if build.brokers == [DEFAULT_BROKER] and len({host.name for host in inventory.listed + inventory.chosen}) > 1:
        raise UsageError(f"several hosts need one broker: set `broker` in {SETTINGS_FILE}, or CRAWLER_BROKER")
    if not is_shared(build.settings):
        check_one_store({host.name: host.counts or {} for host in inventory.listed})
    show(f"Release {build.name}, with the broker {' '.join(build.brokers)}")
    _install(fleet, build)
    check_moves(fleet, build.name, moves)
    schedulers = _try_out(fleet, dict.fromkeys(fleet.working, build.name))
    before = fleet.states()
    _prove(fleet, build.name, [name for name, state in before.items() if state.release != build.name])
    after = {name: state.forward_to(build.name) for name, state in place(inventory, before, schedulers).items()}
    if not is_shared(build.settings):
        _check_one_store(before, after, schedulers)
    # The release that runs may hold a password that has since been changed.
    deployed = {name: state.release for name, state in before.items() if state.release}
    is_moving = moves.store or moves.broker
    fallbacks = deployed if is_moving else _connected_as(fleet, deployed, dict.fromkeys(after, build.name))
    _roll_out(fleet, before, {name: after[name] for name in fleet.working}, fallbacks)
    removal.stop_unlisted(fleet)


def _install(fleet: Fleet, build: Build) -> None:
    fleet.in_parallel(Remote.ensure_python)
    found = fleet.in_parallel(lambda remote: remote.ask("has", release=build.name))
    if lacking := [name for name in found if not found[name]]:
        show(f"Installing on {', '.join(lacking)}")
        files = build.files()
        values = {"pins_key": build.pins_key, "variables": build.variables, "brokers": build.brokers}
        fleet.in_parallel(lambda remote: remote.ask("install", files, release=build.name, **values), lacking)


def _try_out(fleet: Fleet, releases: Mapping[str, str | None]) -> set[str]:
    """Leave out the hosts where a switch could not be verified. Return the hosts that run a scheduler now."""
    seen = fleet.in_parallel(lambda remote: remote.ask("try_out", release=releases[remote.host.name]), list(releases))
    for name in releases:
        if name not in seen:
            say(f"[{name}] left as it was")
    return {host for hosts in seen.values() for host in hosts}


def _prove(fleet: Fleet, release: str, names: list[str]) -> None:
    if len(fleet.in_parallel(lambda remote: remote.ask("prove", release=release), names)) < len(names):
        raise CrawlerError(f"release {release} did not prove itself, and no host has switched to it")


def _connected_as(fleet: Fleet, releases: Mapping[str, str], others: Mapping[str, str | None]) -> dict[str, str]:
    return fleet.in_parallel(
        lambda remote: remote.ask("connect_as", release=releases[remote.host.name], other=others[remote.host.name]),
        list(releases),
    )


def _check_one_store(before: dict[str, State], after: dict[str, State], live_schedulers: set[str]) -> None:
    """A scheduler that moved would leave its store behind, so the host that had it counts as well."""
    owners = live_schedulers - {state.name for state in before.values()}
    owners |= {after[name].name for name in after if before[name].counts.get("scheduler")}
    check_one_store({state.name: state.counts for state in after.values()}, owners)


def _roll_out(fleet: Fleet, before: dict[str, State], after: dict[str, State], fallbacks: dict[str, str]) -> None:
    """Hosts that open the store go last: a release must have worked elsewhere before it migrates the store."""
    done: list[str] = []
    is_migrated = False
    for name in sorted(after, key=lambda name: after[name].uses_store):
        is_new = after[name].release != before[name].release
        migrate = is_new and after[name].uses_store and not is_migrated
        if migrate:
            fleet.tell(name, "switching, and bringing the store up to date")
        if _switch(fleet, name, after[name], migrate=migrate, fallback=fallbacks.get(name)):
            is_migrated |= migrate
            done += [name] * is_new
        elif is_new and isinstance(fleet.failures[name], BadRelease):
            say(f"Release {after[name].release} is broken, and goes no further.")
            _go_back(fleet, {each: replace(before[each], release=fallbacks.get(each)) for each in done})
            return


def _switch(
    fleet: Fleet, name: str, state: State, *, migrate: bool = False, fallback: str | None = None, verb: str = "runs"
) -> bool:
    try:
        result = fleet.remotes[name].ask("switch", wanted=asdict(state), migrate=migrate, fallback=fallback)
    except HostError as error:
        fleet.fail(name, error)
        return False
    roles = ", ".join(f"{count} {role}{'s' * (count > 1)}" for role, count in state.counts.items()) or "no roles"
    what = f"{verb if result['changed'] else 'unchanged, on'} release {state.release}: {roles}"
    fleet.tell(name, what if state.release else "stopped, for it has no earlier release")
    if result["warning"]:
        fleet.tell(name, result["warning"])
    return True


def _go_back(fleet: Fleet, states: dict[str, State]) -> None:
    """No release undoes a migration, so nothing goes back unless the earlier release can open the store."""
    owners = [name for name, state in states.items() if state.release and state.uses_store]
    able = fleet.in_parallel(lambda remote: remote.ask("check_store", release=states[remote.host.name].release), owners)
    if len(able) < len(owners):
        say("No host was taken back. To put the store back as it was before its migration: fab rollback --restore")
        return
    for name, state in states.items():
        _switch(fleet, name, state, verb="went back to")


def rollback(fleet: Fleet, wanted: str | None, *, restore: bool) -> None:
    """All the hosts that can be reached go to one release, or none does. They keep their store and their broker."""
    states = {name: state for name, state in fleet.states().items() if state.release}
    target = rollback_target(states, wanted)
    releases = _connected_as(fleet, dict.fromkeys(states, target), {name: states[name].release for name in states})
    _try_out(fleet, releases)
    if not set(states) <= set(fleet.working):
        say("No host was taken back.")
        return
    if restore:
        _restore_store(fleet, {name: releases[name] for name in states if states[name].uses_store}, list(states))
    _go_back(fleet, {name: state.back_to(releases[name]) for name, state in states.items()})


def _restore_store(fleet: Fleet, owners: dict[str, str], everyone: list[str]) -> None:
    """The host that migrated the store has its backup. All stop first, so that none migrates it again."""
    found = fleet.in_parallel(lambda remote: remote.ask("backup_for", release=owners[remote.host.name]), list(owners))
    if not (holder := next((name for name in found if found[name]), None)):
        raise CrawlerError("no host has a backup from before a migration past that release, and none was taken back")
    fleet.in_parallel(lambda remote: remote.ask("stop"), everyone)
    if fleet.failures or not fleet.in_parallel(lambda remote: remote.ask("restore", backup=found[holder]), [holder]):
        raise CrawlerError("the store is as it was, and hosts are stopped: run `fab restart`")
    fleet.tell(holder, f"restored {found[holder]}, and saved the newer store beside it")


def scale(fleet: Fleet, given: dict[str, str | None]) -> None:
    """With no counts given, hosts get those of the hosts file."""
    changes = {role: _count(role, text) for role, text in given.items() if text is not None}
    checked_counts(changes)
    states = fleet.states()
    for name, state in states.items():
        if not state.release:
            fleet.fail(name, HostError("nothing is deployed: run `fab deploy`"))
    schedulers = _try_out(fleet, {name: states[name].release for name in fleet.working})
    before = {name: states[name] for name in fleet.working}
    after = place(fleet.inventory, before, schedulers)
    if changes:
        after = {name: replace(state, counts=checked_counts(state.counts | changes)) for name, state in before.items()}
    if not is_shared(read_settings(fleet.project)):
        _check_one_store(before, after, schedulers)
    _roll_out(fleet, before, after, {})


def _count(role: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise UsageError(f"the count of {role} must be a whole number, not {text!r}") from None
