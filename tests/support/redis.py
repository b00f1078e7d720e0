"""A real Redis server that a test can kill, freeze and bring back."""

import signal
import socket
import subprocess
import time

from tests.support.gateway import free_port


class RedisServer:
    def __init__(self, folder, *arguments, port=None):
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        folder.mkdir(exist_ok=True)
        config = folder / f"{self.port}.conf"
        config.write_text(
            "\n".join([f"port {self.port}", "bind 127.0.0.1", 'save ""', f"dir {folder}", *arguments, ""])
        )
        sentinel = ["--sentinel"] if any(line.startswith("sentinel") for line in arguments) else []
        self._command = ["redis-server", str(config), *sentinel]
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        for _ in range(500):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.01)
        raise AssertionError("redis-server did not start")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def cli(self, *arguments):
        return subprocess.check_output(
            ["redis-cli", "-p", str(self.port), *map(str, arguments)], text=True, errors="replace"
        ).strip()
