"""The pace of one address across a cluster, by the server's own log."""

from crawler.store.shards import shard_of
from tests.support.parts import wait_for


def test_four_downloaders_and_two_schedulers_keep_the_rate_of_one_address(cli, postgres_url, broker_url, new_site):
    # Every name under `localhost` is 127.0.0.1, with no DNS.
    server = new_site(host="127.0.0.1").grow(2)
    hosts = [f"site{number}.localhost" for number in range(30)]
    assert {shard_of(host) % 2 for host in hosts} == {0, 1}
    for role in ["scheduler"] * 2 + ["downloader"] * 4 + ["parser"]:
        cli.start(role)
    wait_for(lambda: cli.log.count("8 of 16 shards") >= 2 and cli.log.count("Connected to the broker") >= 7, 90)
    seeds = [server.url.replace("127.0.0.1", host) for host in hosts]
    cli.run("seed", *seeds, "--wait", "--allow-network", "127.0.0.0/8", "--rate-per-address", 10)
    assert cli.status()["pages"] == 60
    times = sorted(visit.at for visit in server.visits)
    # On a busy machine each scheduler's leases of one second may be held up, and then start together.
    for first, earlier in enumerate(times):
        for last, later in enumerate(times[first:], first):
            assert later - earlier >= (last - first) / 10 - 2.5, f"requests {first} to {last} came too fast"
