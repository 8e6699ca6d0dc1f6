"""Starting the console's web server."""

import ipaddress
import logging
import secrets
import socket
import threading
import time
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn
from platformdirs import user_documents_path

from gazeforage.experiment.console.guard import Guard
from gazeforage.experiment.console.routes import make_app
from gazeforage.experiment.console.shelf import Shelf, remember
from gazeforage.experiment.study.loading import PROTOCOL_FILE, study_folder_of
from gazeforage.stimuli.errors import GazeforageError

LOOPBACK = "127.0.0.1"
_IDLE_S = 3600


def serve(
    study: Path | None,
    *,
    studies: Path | None = None,
    host: str = LOOPBACK,
    port: int = 0,
    opens_browser: bool = True,
    closes_when_idle: bool = False,
) -> None:
    """Print the console's address, and answer requests until it is closed."""
    shelf = _shelf_for(study, studies)
    with _listening(host, port) as listener:
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(24)
        hosts = {f"{host}:{port}"}
        if host == LOOPBACK:
            hosts.add(f"localhost:{port}")
        address = f"http://{host}:{port}/?token={token}"
        print(address, flush=True)
        log = logging.getLogger(__name__)
        if host != LOOPBACK:
            log.warning(
                "Warning: other devices can now reach the console, and nothing is encrypted. Whoever sees "
                "this address can read or erase the data and stop a session. Use it only on your own network."
            )
        log.info("Ctrl+C closes the console. A session that is running goes on without it.")
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

        def close() -> None:
            server.should_exit = True

        app = make_app(shelf, token, hosts, close)
        # With no `log_config`, since uvicorn's own needs a terminal, and a launcher gives none.
        options = {"log_config": None, "lifespan": "off", "ws": "none", "timeout_graceful_shutdown": 1}
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", **options))  # type: ignore[arg-type]
        if closes_when_idle:
            threading.Thread(target=_close_when_idle, args=(app, close), daemon=True).start()
        server.run([listener])


def _close_when_idle(app: Guard, close: Callable[[], None]) -> None:
    """An open page asks every few seconds. Minutes are counted, so that a computer's sleep is not."""
    idle_s, n_seen = 0, app.n_requests
    while idle_s < _IDLE_S:
        time.sleep(60)
        idle_s = idle_s + 60 if n_seen == app.n_requests else 0
        n_seen = app.n_requests
    close()


def _shelf_for(study: Path | None, studies: Path | None) -> Shelf:
    if study is None:
        return Shelf(home=(studies or user_documents_path() / "gazeforage").resolve())
    if studies is not None:
        raise GazeforageError("Give one study, or a folder of studies, and not both.", field="studies")
    folder = study_folder_of(study)
    if not (folder / PROTOCOL_FILE).is_file():
        raise GazeforageError(
            f"{folder} has no {PROTOCOL_FILE}.", in_terminal="To make a study, give the console no folder."
        )
    remember(folder.resolve())
    return Shelf(study=folder.resolve())


def _listening(host: str, port: int) -> socket.socket:
    try:
        if ipaddress.IPv4Address(host).is_unspecified:
            raise ValueError(host)
    except ValueError:
        raise GazeforageError(
            f"Give one address of this computer, such as 192.168.1.20; found {host}.", field="host"
        ) from None
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise GazeforageError(
            f"The console cannot listen on {host}:{port} ({error.strerror}).",
            in_terminal="Choose another --port, or none.",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
