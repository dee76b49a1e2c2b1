"""Running a task's command: only one on this host's list, with no shell, and within limits of time and output."""

import asyncio
import os
import shlex
import signal
import subprocess
from contextlib import suppress

from crawler.cluster.tasks import HostAnswer
from crawler.errors import UsageError
from crawler.settings import Settings
from crawler.web.secrets import masked

MAX_OUTPUT_BYTES = 64 * 2**10
_MAX_COMMAND_CHARACTERS = 4096


def split_command(command: str) -> list[str]:
    if len(command) > _MAX_COMMAND_CHARACTERS:
        raise UsageError(f"a task's command may have {_MAX_COMMAND_CHARACTERS} characters")
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"the task {command!r} cannot be read: {str(error).lower()}") from None
    if not words or not all(word.isprintable() for word in words):
        raise UsageError(f"the task {command!r} is not a command")
    return words


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.kept = bytearray()
        self.ended = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.kept += data[: MAX_OUTPUT_BYTES + 1 - len(self.kept)]
        if len(self.kept) > MAX_OUTPUT_BYTES:
            self.ended.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


class Programs:
    """Runs the commands that this host allows."""

    def __init__(self, host: str, settings: Settings) -> None:
        self._host = host
        self._allowed = [split_command(command) for command in settings.tasks]
        self._timeout_s = settings.task_timeout

    async def run(self, words: list[str]) -> HostAnswer:
        """The command and its children are killed at either limit."""
        if words not in self._allowed:
            allowed = ", ".join(map(shlex.join, self._allowed)) or "none"
            return HostAnswer(self._host, "refused", output=masked(f"not among this host's `tasks`: {allowed}"))
        try:
            process, output = await asyncio.get_running_loop().subprocess_exec(
                _Output, *words, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, start_new_session=True
            )
        except OSError as error:
            return HostAnswer(self._host, "failed", output=f"{words[0]} could not be started: {error.strerror}")
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(output.ended.wait(), self._timeout_s)
            truncated = len(output.kept) > MAX_OUTPUT_BYTES
            # A cut could fall inside a password, which would then not be known for one.
            kept = output.kept[: output.kept.rfind(b"\n") + 1 or MAX_OUTPUT_BYTES] if truncated else output.kept
            return HostAnswer(
                self._host,
                "done" if output.ended.is_set() else "timed out",
                None if truncated else process.get_returncode(),
                masked(kept.decode(errors="replace")),
                truncated,
            )
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.get_pid(), signal.SIGKILL)
            process.close()
