"""A private RabbitMQ node on loopback that a test may kill, wipe and restart."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import trustme

from tests.support.parts import free_port, is_listening, kill_group, need, need_program, wait_for

# The commands on Debian's PATH are wrappers that switch to the system's own node and user.
SCRIPTS = Path(os.environ.get("RABBIT_CRAWLER_TEST_RABBITMQ", "/usr/lib/rabbitmq/bin"))
# RabbitMQ 3.10 saves its list of quorum queues twice a second, and shows no sign of it. Killed before that, it comes
# back with a new queue that never elects a leader.
QUEUE_SAVED_AFTER_S = 1.5
_FIRST_PEER = "cluster_formation.classic_config.nodes.1"
LIGHT_ERLANG = "+S 2:2 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false"


class _PortMapper:
    """Erlang's epmd, for as long as a node needs it. The one that a node starts by itself would outlive it."""

    def __init__(self, port):
        self.port = port
        self._program = need_program("epmd")
        self._nodes = set()
        self._process = None

    def hold(self, node):
        self._nodes.add(node)
        if not self._process:
            command = [self._program, "-address", "127.0.0.1", "-port", str(self.port)]
            self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
            wait_for(lambda: is_listening(self.port))

    def release(self, node):
        self._nodes.discard(node)
        if self._process and not self._nodes:
            kill_group(self._process)
            self._process = None


class Broker:
    """`settings` are further lines of rabbitmq.conf. As a context manager it starts and stops.

    A node made `beside` another shares its port mapper and cookie, so the two can form a cluster.
    """

    def __init__(self, folder, settings="", beside=None):
        need((SCRIPTS / "rabbitmq-server").exists(), "rabbitmq-server")
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        ports = set()
        while len(ports) < 3:
            ports.add(free_port())
        self.port, epmd_port, node_port = ports
        self.node = f"crawler{self.port}@localhost"
        self._home = beside._home if beside else self.folder
        self._port_mapper = beside._port_mapper if beside else _PortMapper(epmd_port)
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}/%2F"
        self._server = None
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.default = 127.0.0.1:{self.port}\nlog.console = true\nlog.file = false\n{settings}\n"
        )
        (self.folder / "enabled_plugins").write_text("[].")
        loopback = "-kernel inet_dist_use_interface {127,0,0,1}"
        self._environment = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(self._home),
            "ERL_EPMD_PORT": str(self._port_mapper.port),
            "ERL_CRASH_DUMP_SECONDS": "0",
            "RABBITMQ_NODENAME": self.node,
            "RABBITMQ_DIST_PORT": str(node_port),
            "RABBITMQ_CONF_ENV_FILE": str(self.folder / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(self.folder / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"{LIGHT_ERLANG} {loopback}",
            "RABBITMQ_CTL_ERL_ARGS": f"{LIGHT_ERLANG} {loopback}",
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Return once the node takes connections. A running node is left as it is."""
        if self._server:
            return
        try:
            self._port_mapper.hold(self)
            self._server = self._spawn(SCRIPTS / "rabbitmq-server")
            wait_for(lambda: is_listening(self.port) or self._server.poll() is not None, 120)
            assert self._server.poll() is None, (self.folder / "output.log").read_text()[-3000:]
        except BaseException:
            self.kill()
            raise

    def kill(self):
        """Like `kill -9`."""
        if self._server:
            kill_group(self._server)
            wait_for(lambda: not is_listening(self.port))
        self._server = None
        self._port_mapper.release(self)

    def stop(self):
        """Shut down in good order, which takes some seconds."""
        try:
            if self._server:
                self._server.send_signal(signal.SIGTERM)
                self._server.wait(60)
        finally:
            self.kill()

    def wipe(self):
        """Kill the node and delete its data, so that it next starts empty."""
        self.kill()
        shutil.rmtree(self.folder / "data", ignore_errors=True)

    def ctl(self, *words):
        """Run rabbitmqctl on this node, and return its output."""
        command = [SCRIPTS / "rabbitmqctl", "--quiet", *map(str, words)]
        done = subprocess.run(
            command, env=self._environment, cwd=self.folder, capture_output=True, text=True, timeout=90
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _spawn(self, program):
        with (self.folder / "output.log").open("ab") as output:
            return subprocess.Popen(
                [program],
                env=self._environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )


def tls_settings(folder, port):
    """For a node that takes TLS as localhost, from a private authority that is saved as `ca.pem`."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return f"""
listeners.ssl.default = 127.0.0.1:{port}
ssl_options.cacertfile = {folder}/ca.pem
ssl_options.certfile = {folder}/server.pem
ssl_options.keyfile = {folder}/server.pem
ssl_options.verify = verify_none
"""


@contextmanager
def cluster(folder, size=3):
    """Running nodes that form one cluster."""
    with ExitStack() as stack:
        first = stack.enter_context(Broker(folder / "0"))
        joining = f"cluster_formation.peer_discovery_backend = classic_config\n{_FIRST_PEER} = {first.node}"
        others = [stack.enter_context(Broker(folder / str(n), joining, beside=first)) for n in range(1, size)]
        yield [first, *others]
