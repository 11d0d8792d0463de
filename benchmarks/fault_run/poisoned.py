"""A variant of manage.py in which a worker dies when it claims one marked item for scoring, as in a crash in C code."""

import os
import signal
import sys
from pathlib import Path

MARK = "poisonous"


def kill_worker_on_marked_item(instance, **_):
    from sources.models import Stage

    fields = instance.__dict__
    if MARK in fields.get("title", "") and fields.get("stage") == Stage.READ and fields.get("lease"):
        caller = sys._getframe()
        while caller and caller.f_code.co_name != "claim":
            caller = caller.f_back
        if caller:
            print(f"The {MARK} item kills worker {os.getpid()}.", file=sys.stderr, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    from django.db.models.signals import post_init

    from aggregator.cli import main

    post_init.connect(kill_worker_on_marked_item, sender="sources.Item")
    main()
