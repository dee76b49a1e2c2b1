import asyncio
import json
import shlex
import sys

import psutil
import pytest

from crawler.bus.base import CONTROL_EXCHANGE
from crawler.bus.codec import seal
from crawler.bus.rabbit.visit import Sender, visit
from crawler.cli.cluster import run
from crawler.cluster import tasks
from crawler.cluster.programs import MAX_OUTPUT_BYTES, Programs
from crawler.errors import UsageError
from crawler.operations.monitoring import cluster
from crawler.settings import Settings
from tests.support.parts import wait_for


def python(code):
    return shlex.join([sys.executable, "-c", code])


def answer_to(command, allowed=None, timeout_s=30):
    programs = Programs("here", Settings(tasks=(allowed or command,), task_timeout=timeout_s))
    return asyncio.run(programs.run(shlex.split(command)))


def test_each_host_runs_a_task_once_and_only_from_its_own_list(cli, broker_url, tmp_path):
    settings, marks = Settings(broker=(broker_url,)), tmp_path / "marks"
    mark = python(f"import os; open({str(marks)!r}, 'a').write(os.environ['CRAWLER_HOST']); print('marked'); exit(3)")
    cli.env["CRAWLER_HOST"] = "b"
    workers = [cli.start("parser")]
    cli.configure(f"tasks = {json.dumps([mark, 'df -h'])}")
    cli.env["CRAWLER_HOST"] = "a"
    workers += [cli.start("parser", "--data", tmp_path / name) for name in "xyz"]
    wait_for(lambda: {worker.pid for worker in workers} <= {worker.pid for worker in cluster.workers(settings)})

    asked = cli.run("run", mark, "--hosts", "a", "b", "absent")
    task = asked.stdout.strip()
    assert "absent" in asked.stderr
    wait_for(lambda: [h.state for h in cluster.check_task(settings, task).hosts] == ["done", "refused", "no answer"])

    async def deliver_again(session):
        status = await tasks.check(session, task)
        request = tasks.TaskRequest(task, status.command, ["a", "b", "absent"], status.asked_at)
        await (await Sender.open(session)).publish(CONTROL_EXCHANGE, "", seal(request))

    visit(settings.broker, deliver_again)
    shipped, _ = cluster.run_task(settings, "df  -h", ["a", "b"])
    assert cli.run("check-task", shipped, "--wait", 30).stdout.count("exit status 0") == 2
    for worker in workers:
        worker.terminate()
    assert [worker.wait(30) for worker in workers] == [0] * 4
    assert marks.read_text() == "a"

    shown = cli.run("check-task", task, "--wait", 0, expect=1).stdout
    assert "a: exit status 3\nmarked" in shown
    assert "b: refused" in shown
    assert "absent: has not answered" in shown
    assert "no task" in cli.run("check-task", "unknown", expect=1).stderr


@pytest.mark.parametrize("command", ["echo a; echo b", "echo a b", "echo", "/bin/echo a", "sh -c 'echo a'"])
def test_only_the_exact_words_are_allowed(command):
    assert answer_to(command, allowed="echo a").state == "refused"


def test_no_shell_reads_an_allowed_command():
    assert answer_to("echo $HOME * ; `id`").output == "$HOME * ; `id`\n"


def test_the_time_limit_ends_the_children_too():
    answer = answer_to("sh -c 'sleep 60 & echo $!; wait'", timeout_s=1)
    assert (answer.state, answer.exit_status) == ("timed out", None)

    def is_gone():
        try:
            return psutil.Process(int(answer.output)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(is_gone)


def test_endless_output_is_cut_and_passwords_are_masked():
    answer = answer_to("yes amqp://me:hush@broker")
    assert answer.truncated
    assert MAX_OUTPUT_BYTES / 2 < len(answer.output) <= MAX_OUTPUT_BYTES
    assert set(answer.output.splitlines()) == {"amqp://me:***@broker"}


def test_a_missing_program_is_named():
    answer = answer_to("no-such-program --now")
    assert (answer.state, "no-such-program" in answer.output) == ("failed", True)


@pytest.mark.parametrize("command", ["", "df '-h", "df \0", "x" * 5000])
def test_an_unreadable_command_is_refused_before_it_is_sent(command):
    with pytest.raises(UsageError, match="task"):
        cluster.run_task(Settings(broker=()), command)


@pytest.mark.parametrize(
    "words", ["df -h --hosts a b", "'df -h' --hosts a b", "--data x df -h --hosts=a b", "--hosts a 'df -h' b"]
)
def test_a_tasks_own_options_are_left_to_it(words):
    given = run.make_context("run", shlex.split(words)).params
    assert given == {"task": "df -h", "hosts": ("a",), "more_hosts": ("b",)}
