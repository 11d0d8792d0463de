"""A throw-away installation on either database, with real `serve` processes, whose rows this process can read."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import django
import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))


class Postgres:
    def __init__(self, folder):
        self.folder, self.env = folder, {}

    def start(self):
        return self._run("start", check=True).stdout.strip()

    def stop(self):
        self._run("stop", stderr=subprocess.DEVNULL)

    def _run(self, verb, **options):
        command = [ROOT / ".ci" / "postgres", verb, self.folder]
        return subprocess.run(command, env=os.environ | self.env, stdout=subprocess.PIPE, text=True, **options)

    def process(self):
        return psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))


class Serve:
    """One `serve`, started by `program`, which takes manage.py's arguments."""

    def __init__(self, log, *words, program=ROOT / "manage.py", env=None):
        self.command = [sys.executable, program, "serve", "--no-sample", *words]
        self.log, self.env = log, os.environ | (env or {})

    def start(self):
        with self.log.open("a") as log:
            self.process = psutil.Popen(self.command, env=self.env, stdout=log, stderr=log)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        everyone = process_tree(self.process)
        self.process.terminate()
        with suppress(psutil.TimeoutExpired):
            self.process.wait(60)
        kill(everyone)


def process_tree(process):
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def temporary_folder(keep=False):
    """A folder that PostgreSQL's own user can enter."""
    folder = Path(tempfile.mkdtemp(prefix="copydesk-benchmark-"))
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        if keep:
            print(f"Its files are kept in {folder}")
        else:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def installed(folder, postgres=None, **env):
    """Migrates, on the given server or on SQLite, and sets Django up here. Once for each process."""
    for name in [name for name in os.environ if name.startswith(("COPYDESK_", "LLM_", "EMAIL_", "PYTHONDONT"))]:
        del os.environ[name]
    with ExitStack() as stack:
        if postgres:
            stack.callback(postgres.stop)
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "aggregator.settings",
            "DATABASE_URL": postgres.start() if postgres else "",
            "COPYDESK_DATA_DIR": str(folder / "data"),
            "COPYDESK_NETWORKS": "127.0.0.0/8",
            "COPYDESK_EMBEDDING_MODEL": "off",
        } | env
        subprocess.run([sys.executable, ROOT / "manage.py", "migrate", "-v0"], check=True)
        django.setup()
        yield
