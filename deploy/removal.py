"""Taking hosts out of the service. Each host keeps a copy of the list, so that one that leaves it is still found."""

from crawler.errors import UsageError
from deploy.agent.protocol import HostError
from deploy.build import is_shared, read_settings
from deploy.fleet import Fleet
from deploy.inventory import HOSTS_FILE, Machine


def remove(fleet: Fleet, *, is_named: bool) -> None:
    if not is_named:
        raise UsageError("name the hosts, as in `fab -H two remove`")
    for name in _retire(fleet, fleet.working):
        if fleet.remotes[name].host.is_listed:
            fleet.tell(name, f"take it out of {HOSTS_FILE}, or the next deploy brings it back")


def stop_unlisted(fleet: Fleet) -> None:
    """After a deploy to all the hosts of the file, drain those that it listed before and lists no more."""
    if not fleet.inventory.is_whole:
        return
    staying = fleet.working
    listed = {
        each.name: {"address": each.address, "root": each.root, "python": each.python}
        for each in fleet.inventory.listed
    }
    known = {
        name: way
        for hosts in fleet.in_parallel(lambda remote: remote.ask("fleet")).values()
        for name, way in hosts.items()
    }
    addresses = {way["address"] for way in listed.values()}
    leaving = {name: way for name, way in known.items() if name not in listed and way["address"] not in addresses}
    for name, way in leaving.items():
        fleet.add(Machine(name, way["address"], way["root"], way["python"], None, is_listed=False))
    # One that has a new name and a new address is still the same host, and now answers to that name.
    states = fleet.in_parallel(lambda remote: remote.ask("state"), list(leaving))
    _retire(fleet, [name for name, state in states.items() if state["release"] and state["name"] == name])
    unreached = {
        name: way for name, way in leaving.items() if name in fleet.failures and _is_at_work(fleet, name, staying)
    }
    for name in set(leaving) - set(unreached):
        fleet.failures.pop(name, None)
    fleet.in_parallel(lambda remote: remote.ask("record_fleet", hosts=listed | unreached), staying)


def _is_at_work(fleet: Fleet, name: str, witnesses: list[str]) -> bool:
    """A machine that is gone for good must not fail every later deploy."""
    seen = fleet.in_parallel(lambda remote: remote.ask("status"), witnesses[:1])
    return any(name in each["cluster"] for each in seen.values())


def _retire(fleet: Fleet, names: list[str]) -> list[str]:
    retired = []
    for name, state in fleet.in_parallel(lambda remote: remote.ask("state"), names).items():
        if not state["release"]:
            fleet.fail(name, HostError("nothing is deployed"))
        elif fleet.in_parallel(lambda remote: remote.ask("retire"), [name]):
            has_store = state["counts"].get("scheduler") and not is_shared(read_settings(fleet.project))
            fleet.tell(
                name, "drained and removed" + (". The SQLite store is still in its data folder" if has_store else "")
            )
            retired.append(name)
    return retired
