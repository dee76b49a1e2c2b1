"""Finding a Python on a host, whose package manager here is a script that notes what it is asked."""

import subprocess
import sys

from tests.deploy.rig import PROJECT

OLD_PYTHON = "#!/bin/sh\nexit 1\n"
DNF = f"""#!/bin/sh
echo "$3" >>"$PATH/asked"
[ "$3" = python3.12 ] && /bin/ln -s '{sys.executable}' "$PATH/python3.12"
"""


def test_a_host_whose_python3_is_too_old_gets_a_newer_one_beside_it(tmp_path):
    for name, text in {"python3": OLD_PYTHON, "dnf": DNF, "id": "#!/bin/sh\necho 0\n"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o700)

    def find(*words):
        command = ["/bin/sh", PROJECT / "deploy/prerequisites.sh", "python3", *words]
        return subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True).stdout

    assert find() == ""
    assert find("install") == find() == "python3.12\n"
    assert (tmp_path / "asked").read_text().split() == ["python3.14", "python3.13", "python3.12"]
