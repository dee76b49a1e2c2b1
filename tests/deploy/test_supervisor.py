"""The shipped supervisord.conf, in a checkout."""

import socket
import subprocess
from collections import Counter

import psutil

from tests.deploy.rig import NASTY, SCRIPTS, clean_environment, copy_project, end_supervisord
from tests.support.parts import wait_for


def is_at_work(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_checkout_crawls_under_supervisor_with_no_edit(short_path, cli, broker_url, site):
    checkout = copy_project(short_path / NASTY.replace("[", ""), "conf", "supervisord.conf")
    (checkout / "run").mkdir()
    cli.env["CRAWLER_DATA"] = str(checkout / "crawl-data")
    taken = socket.create_server(("127.0.0.1", 0))
    # The virtual environment is not on this PATH.
    env = clean_environment() | {"PATH": "/usr/bin:/bin", "CRAWLER_BROKER": broker_url}
    env["CRAWLER_ADMIN_PORT"] = str(taken.getsockname()[1])

    def run(program, *words, check=True):
        return subprocess.run(
            [SCRIPTS / program, *words], cwd=checkout, env=env, check=check, capture_output=True, text=True
        ).stdout

    def running():
        lines = run("supervisorctl", "status", check=False).splitlines()
        assert not any("FATAL" in line for line in lines)
        return Counter(line.partition(":")[0] for line in lines if "RUNNING" in line)

    try:
        run("supervisord", "-c", "supervisord.conf")
        run("supervisorctl", "start", "all")
        assert (checkout / "run/sock").stat().st_mode & 0o077 == 0
        cli.run("seed", site.grow(20).url, "--rate", "unlimited", "--wait")
        assert cli.status()["fetched"] == 20

        # Supervisor's default gives up after the fourth failure.
        wait_for(lambda: (checkout / "run/admin-0.log").read_text().count("is in use") >= 4, 90)
        taken.close()
        wait_for(lambda: "The admin page: " in (checkout / "run/admin-0.log").read_text(), 60)

        counts = checkout / "conf/workers.conf"
        counts.write_text(counts.read_text().replace("parser]\nnumprocs = 2", "parser]\nnumprocs = 1"))
        run("supervisorctl", "update")
        wait_for(lambda: running() == {"scheduler": 1, "downloader": 2, "parser": 1, "admin": 1})
        run("supervisorctl", "stop", "all")
        for name in ("scheduler-0", "downloader-1", "parser-0"):
            assert (checkout / f"run/{name}.log").read_text().endswith("stopped\n")

        run("supervisorctl", "start", "all")
        supervisord = psutil.Process(int((checkout / "run/supervisord.pid").read_text()))
        programs = supervisord.children()
        assert len(programs) == 5
        supervisord.kill()
        (checkout / "run/supervisord.pid").unlink()
        wait_for(lambda: not any(map(is_at_work, programs)), 60)
    finally:
        taken.close()
        end_supervisord(checkout / "run/supervisord.pid")
