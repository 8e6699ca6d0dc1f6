"""Starting the console's web server."""

import ipaddress
import logging
import secrets
import socket
import threading
import webbrowser
from pathlib import Path

import uvicorn

from gazeforage.experiment.console.routes import make_app
from gazeforage.experiment.study.loading import PROTOCOL_FILE, study_folder_of
from gazeforage.stimuli.errors import GazeforageError

LOOPBACK = "127.0.0.1"


def serve(study: Path, *, host: str = LOOPBACK, port: int = 0, opens_browser: bool = True) -> None:
    """Print the console's address, and answer requests until the process is stopped."""
    folder = study_folder_of(study)
    if not (folder / PROTOCOL_FILE).is_file():
        raise GazeforageError(f"{folder} has no {PROTOCOL_FILE}. `gazeforage init` makes a study folder.")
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
        app = make_app(folder.resolve(), token, hosts)
        config = uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=1
        )
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        if ipaddress.IPv4Address(host).is_unspecified:
            raise ValueError(host)
    except ValueError:
        raise GazeforageError(
            f"--host must be one address of this computer, such as 192.168.1.20; found {host}."
        ) from None
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise GazeforageError(
            f"The console cannot listen on {host}:{port} ({error.strerror}). Choose another --port, or none."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
