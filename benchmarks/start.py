"""From `serve` in an empty folder to the sample issue on the front page, and then the memory of all its processes."""

import time

import psutil
import rig

from tests.support.product import Product, get, until

IDLE_SECONDS = 70

rig.print_machine_info()
product, began = Product(rig.FOLDER), time.monotonic()
with product.serving() as site:
    until(lambda: "Heron 3" in get(site))
    print(f"serve to the sample issue: {time.monotonic() - began:.1f} s")
    assert get(f"{site}/admin/login/") and get(f"{site}/all/")
    # Past the second tick, so that every sweep has run.
    time.sleep(IDLE_SECONDS)
    root = psutil.Process(product.server.pid)
    processes = [root, *root.children(recursive=True)]
    memory = sum(process.memory_full_info().pss for process in processes)
    print(f"idle memory: {memory / 1e6:.0f} MB PSS over {len(processes)} processes")
    began = time.monotonic()
print(f"stopping: {time.monotonic() - began:.1f} s, processes left: {sum(each.is_running() for each in processes)}")
assert "Traceback" not in product.log.read_text(), product.log.read_text()
