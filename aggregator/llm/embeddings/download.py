"""Downloads the embedding model, converts it, and keeps it in the user's cache folder."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from platformdirs import user_cache_path
lazy import httpx2
lazy from huggingface_hub import constants, hf_hub_download, is_offline_mode, set_client_factory
lazy from huggingface_hub.utils.tqdm import tqdm

FILES = ("config.json", "tokenizer.json", "model.safetensors")
CHECKSUM = "checksum"
# Holds the change times and sizes with which the files last matched the checksum, so that they are hashed once.
VERIFIED_STATE = ".verified"
ABANDONED_AFTER = 24 * 3600
MAX_TIMEOUT_SECONDS = 3600
ProgressCallback = Callable[[int, int], None]


class EmbeddingUnavailable(Exception):
    """The embedding model cannot be downloaded or used. The message is the cause, as the library gave it."""


def configured_model_key() -> str:
    """A short key for the configured model, which changes when the model does. Empty if it is turned off."""
    name = settings.EMBEDDING_MODEL
    if name == "off":
        return ""
    if Path(name).is_absolute():
        with suppress(OSError):
            weights = Path(name, FILES[-1]).stat()
            name += f" {weights.st_size} {weights.st_mtime_ns}"
    return hashlib.sha256(name.encode()).hexdigest()[:16]


def folder() -> Path:
    return user_cache_path("copydesk") / "embeddings" / configured_model_key()


def is_ready() -> bool:
    return bool(configured_model_key()) and folder().is_dir()


def checksum_matches(model: Path) -> bool:
    """Whether the model's files match their checksum.

    Damaged weights may load, and then give wrong answers or crash.
    """
    try:
        state = repr([(path.name, path.stat().st_ctime_ns, path.stat().st_size) for path in _list_files(model)])
        verified = model / VERIFIED_STATE
        if verified.exists() and verified.read_text("ascii") == state:
            return True
        is_intact = (model / CHECKSUM).read_text("ascii") == _compute_checksum(model)
    except OSError, ValueError:
        return False
    if is_intact:
        with suppress(OSError):  # The cache may be read-only.
            verified.write_text(state, "ascii")
    return is_intact


def _list_files(model: Path) -> list[Path]:
    return [path for path in sorted(model.iterdir()) if not path.name.startswith(".")]


def _compute_checksum(model: Path) -> str:
    total = hashlib.sha256()
    for path in _list_files(model):
        if path.name != CHECKSUM:
            with path.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def discard() -> None:
    """Delete a damaged copy, so that it is downloaded and converted again."""
    if configured_model_key():
        shutil.rmtree(folder(), ignore_errors=True)


def download_and_convert(progress: ProgressCallback) -> None:
    """Download the model, unless the setting names a local folder, and convert it. `progress` is given byte counts."""
    target, original = folder(), Path(settings.EMBEDDING_MODEL)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for left in target.parent.glob("unfinished-*"):  # Left by a process that was killed.
            if time.time() - left.stat().st_mtime > ABANDONED_AFTER:
                shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix="unfinished-") as work:
            if not original.is_absolute():
                original = _download(settings.EMBEDDING_MODEL, Path(work, "original"), progress)
            converted = _convert(original, Path(work, "converted"))
            if not target.is_dir():  # Another installation of the same user may have finished first.
                converted.rename(target)
    except Exception as fault:  # The hub's client alone raises three unrelated kinds.
        cause = fault.__cause__ or fault  # The outer message is the same for every failure.
        raise EmbeddingUnavailable(
            str(cause).strip().partition("\n")[0][:300].rstrip(".") or type(cause).__name__
        ) from fault


def _download(name: str, into: Path, progress: ProgressCallback) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # The variables accept any number, but a socket raises OverflowError for a timeout of more than 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, MAX_TIMEOUT_SECONDS)
    proxy = settings.PROXY.for_url(os.environ.get("HF_ENDPOINT") or "https://huggingface.co")
    if proxy or "HF_ENDPOINT" in os.environ:
        # Xet downloads go to hosts of their own, past both the proxy and the mirror.
        os.environ.setdefault("HF_HUB_DISABLE_XET", "1")

    def client() -> httpx2.Client:
        return httpx2.Client(transport=httpx2.HTTPTransport(proxy=proxy or None), follow_redirects=True, timeout=None)

    # It is the library's own client that enforces HF_HUB_OFFLINE.
    if not is_offline_mode():
        set_client_factory(client)

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(int(self.n), int(self.total or 0))

    for file in FILES:
        hf_hub_download(name, file, local_dir=into, tqdm_class=Bar)
    return into


def _convert(original: Path, into: Path) -> Path:
    for file in FILES:
        (original / file).stat()
    into.mkdir()
    # Run in a subprocess, because it needs 900 MB for three seconds and the worker would keep much of that memory.
    script = Path(__file__).with_name("convert.py")
    done = subprocess.run([sys.executable, "-P", script, original, into], capture_output=True, text=True, timeout=900)
    if done.returncode:
        raise ValueError(done.stderr.strip().rpartition("\n")[2] or f"conversion ended with status {done.returncode}")
    (into / CHECKSUM).write_text(_compute_checksum(into), "ascii")
    return into
