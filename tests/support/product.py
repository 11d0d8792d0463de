"""A whole installation in a folder, driven through its commands as an operator would."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.support.databases import url_for

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=90):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def get(url):
    """A page's text, or "" if it is not served."""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as reply:
            return reply.read().decode()
    except OSError:
        return ""


class Product:
    def __init__(self, folder, **env):
        self.folder = Path(folder)
        self.log = self.folder / "serve.log"
        self.env = (
            os.environ | {"COPYDESK_DATA_DIR": str(self.folder / "data"), "COPYDESK_NETWORKS": "127.0.0.0/8"} | env
        )
        if "DATABASE_URL" not in env:
            self.env["DATABASE_URL"] = url_for(self.folder)

    def run(self, *words, status=0):
        done = subprocess.run([*MANAGE, *map(str, words)], env=self.env, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def export(self, kind):
        return [json.loads(line) for line in self.run("export", kind).split("\n") if line]

    @contextmanager
    def serving(self, *words):
        """Yields the URL of a real `serve`, whose process is `self.server`."""
        bind = f"127.0.0.1:{free_port()}"
        env = self.env | {"COPYDESK_SITE_URL": f"http://{bind}"}
        with self.log.open("w") as log:
            self.server = subprocess.Popen([*MANAGE, "serve", "--bind", bind, *words], env=env, stdout=log, stderr=log)
        try:
            until(lambda: self.server.poll() is not None or get(f"http://{bind}/healthz"))
            assert self.server.poll() is None, self.log.read_text()
            yield f"http://{bind}"
        finally:
            self.server.terminate()
            self.server.wait(60)
