"""Seeing to it that a process does not outlive its parent."""

import os
import signal
import stat
import sys
import threading

_PR_SET_PDEATHSIG = 1
_STOP_WAIT_S = 30


def die_with_parent(parent_pid: int) -> None:
    """Linux ends the process even if it is frozen or stuck in C. Elsewhere it must notice by itself."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent_pid:
        os._exit(0)


def stop_with_supervisor() -> None:
    """Under supervisor, standard input is a pipe from supervisord, which closes however that ends."""

    def wait() -> None:
        while os.read(0, 4096):
            pass
        # As supervisor itself would: ask, and then end it.
        signal.alarm(_STOP_WAIT_S)
        os.kill(os.getpid(), signal.SIGTERM)

    if os.environ.get("SUPERVISOR_ENABLED") and stat.S_ISFIFO(os.fstat(0).st_mode):
        threading.Thread(target=wait, name="supervisor-watch", daemon=True).start()
