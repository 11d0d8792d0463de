"""Shifts the product's clock and simulates a full disk, through a preloaded C library."""

import mmap
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path


class FakeClockAndDisk:
    def __init__(self, folder):
        library, switches = folder / "machine.so", folder / "switches"
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-O", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        switches.write_bytes(bytes(16))
        library.chmod(0o755)
        switches.chmod(0o644)
        with switches.open("r+b") as file:
            self._switches = memoryview(mmap.mmap(file.fileno(), 16)).cast("q")
        self.env = {"LD_PRELOAD": str(library), "FAULT_SWITCHES": str(switches)}

    def now(self):
        return datetime.fromtimestamp(time.time() + self._switches[0], UTC)

    def set_clock(self, moment):
        self._switches[0] = round(moment.timestamp() - time.time())

    def fill_disk(self, full):
        self._switches[1] = full
