"""Starting the service at boot, as a unit of the user's own systemd."""

import getpass
import shlex
import shutil
from pathlib import Path

from deploy.agent.home import Home, run, write
from deploy.agent.protocol import HostError

UNIT = "rabbit-crawler.service"

_SCRIPT = """#!/bin/sh
# Usage: service start|stop
cd {root} && [ -e current ] || exit 0
control() {{ current/env/bin/python -I -m supervisor.supervisorctl -c supervisord.conf "$@" >/dev/null; }}
case "$1" in
    start) control pid || exec current/env/bin/python -I -m supervisor.supervisord -c "$PWD/supervisord.conf" ;;
    stop) ! control pid || {{ control stop all; control shutdown; }} ;;
    *) echo "usage: $0 start|stop" >&2; exit 2 ;;
esac
"""
_UNIT_TEXT = """[Unit]
Description=rabbit-crawler

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh {script} start
ExecStop=/bin/sh {script} stop

[Install]
WantedBy=default.target
"""


def start_at_boot(home: Home) -> None:
    script = home.root / "service"
    write(script, _SCRIPT.format(root=shlex.quote(str(home.root))), 0o700)
    by_hand = f"have the host run `{shlex.quote(str(script))} start` at boot, as this user"
    if not shutil.which("systemctl"):
        raise HostError(f"there is no systemd: {by_hand}")
    unit = Path.home() / ".config/systemd/user" / UNIT
    unit.parent.mkdir(parents=True, exist_ok=True)
    write(unit, _UNIT_TEXT.format(script=_unit_word(str(script))))
    # Without lingering, a user's units wait for a login.
    linger = ("loginctl", "enable-linger", getpass.getuser())
    try:
        run("", *linger)
    except HostError:
        run(f"root must run `{shlex.join(linger)}`", "sudo", "-n", *linger)
    run(f"systemd did not take the unit, so {by_hand}", "systemctl", "--user", "enable", UNIT)


def _unit_word(text: str) -> str:
    """Quoted as systemd.service(5) has it under "Command lines"."""
    return '"' + text.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})) + '"'
