"""Runs the workbench on a socket."""

import gc
import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn

from domain.errors import InputError
from domain.progress import log
from pipeline.accounts import Accounts
from pipeline.settings import WorkbenchSettings
from pipeline.steps.access import reading
from pipeline.web.application import PREPARED, create_app
from pipeline.web.graph_follower import GraphFollower
from pipeline.web.rendering import compile_templates
from pipeline.web.served_graph import ServedGraph
from pipeline.web.served_model import served_model
from pipeline.web.sessions import Sessions
from pipeline.web.verdict_follower import VerdictFollower
from pipeline.web.workbench import Workbench
from pipeline.workspace import Workspace

SHUTDOWN_SECONDS = 5


class WebServer:
    def __init__(self, workspace: Workspace, settings: WorkbenchSettings) -> None:
        """Takes the port at once, so that one in use is reported before the graph is read."""
        self._workspace = workspace
        _check_certificate(settings)
        self.socket = _bound_socket(settings.host, settings.port)
        self._settings = settings.model_copy(update={"port": self.socket.getsockname()[1]})
        self.url = self._settings.url

    def serve_until_stopped(self, announce: Callable[[], None]) -> None:
        if not Accounts(self._workspace.accounts).all():
            log.warning("There is no account yet. Make one with `mellitus users add NAME --role reviewer`.")
        gc.freeze()  # The libraries stay, so the collector need not look at them. A state of the graph does not.
        with suppress(KeyboardInterrupt), self.opened() as server:
            # After each call into NumPy or to a socket, a request waits this long for a thread that is busy.
            sys.setswitchinterval(0.0002)
            compile_templates()
            announce()
            sys.stdout.flush()
            server.run([self.socket])

    @contextmanager
    def opened(self) -> Iterator[uvicorn.Server]:
        """With the graph in memory, and the socket listening."""
        settings = self._settings
        with self.socket, reading(self._workspace) as database, VerdictFollower(database):
            follower = GraphFollower(self._workspace, database, [*PREPARED, self._prepare_worker])
            sessions = Sessions(Accounts(self._workspace.accounts))
            self.workbench = Workbench(self._workspace, database, follower, sessions)
            self.app = create_app(self.workbench, settings)
            configuration = uvicorn.Config(
                self.app,
                ssl_certfile=settings.certificate,
                ssl_keyfile=settings.key,
                proxy_headers=bool(settings.proxy),
                forwarded_allow_ips=settings.proxy or "",
                # An address may hold a name or a patient's id.
                access_log=False,
                log_config=None,
                server_header=False,
                ws="none",
                timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            )
            follower.start()
            try:
                self.socket.listen()
                yield uvicorn.Server(configuration)
            finally:
                follower.stop()
                self.workbench.lead_worker.close()

    def _prepare_worker(self, graph: ServedGraph) -> None:
        if model := graph.part(served_model):
            self.workbench.lead_worker.prepare(model.folder)


def _check_certificate(settings: WorkbenchSettings) -> None:
    if settings.certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.certificate, settings.key, password="")
        except OSError:
            raise InputError(
                "`certificate` and `key` must be readable PEM files that belong together, with no passphrase."
            ) from None


def _bound_socket(host: str, port: int) -> socket.socket:
    # asyncio sends small answers without delay only on a socket that names its protocol.
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if sys.platform != "win32":
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind((host, port))
    except OSError as error:
        bound.close()
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from None
    return bound
