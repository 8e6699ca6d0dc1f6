"""ioHub's server, kept to this computer. It asks for no password, and would listen on every network."""

import runpy
import subprocess
import sys
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch


def connect(configuration: dict[str, Any]) -> Any:
    """Start the server through this module, and return ioHub's client."""
    from psychopy.iohub import client

    def start(arguments: list[str], **options: Any) -> "subprocess.Popen[bytes]":
        python, *rest = arguments
        return subprocess.Popen([python, "-m", __name__, *rest], **options)

    with patch.object(client, "subprocess", SimpleNamespace(**vars(subprocess) | {"Popen": start})):
        return client.ioHubConnection(configuration)


def _serve() -> None:
    from psychopy.iohub import server

    listen = server.udpServer.__init__
    server.udpServer.__init__ = lambda self, hub, port: listen(self, hub, f"127.0.0.1{port}")
    del sys.argv[0]  # what follows is ioHub's own script, with its arguments
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _serve()
