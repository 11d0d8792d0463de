"""The fault run: real `serve` processes live through days of news while everything around them breaks.

It needs Linux and a C compiler. The seed fixes the news and the order of the faults, but not the instant of each.
The exit status is 1 if a promise was broken.
"""

import argparse
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from fault_run.machine import FakeClockAndDisk
from installation import Postgres, Serve, installed, temporary_folder


def run_faults(options, stack, folder):
    from fault_run.world import FakeServices

    from tests.support.product import free_port

    machine = FakeClockAndDisk(folder)
    world = stack.enter_context(FakeServices(machine, options.seed, long_hangs=not options.short))
    if postgres := options.postgres and Postgres(folder / "postgres"):
        postgres.env = machine.env
    stack.enter_context(installed(folder, postgres, **world.env))
    world.open_model()

    from fault_run.days import FULL_DAY, SHORT_DAY, FaultScenario
    from fault_run.strikes import FaultInjector, IdleMonitor

    length, faults, stops = (3, 16, SHORT_DAY) if options.short else (5, 200, FULL_DAY)
    days = FaultScenario(machine, world, options.seed, length, options.faults or faults, stops)
    bind, log = f"127.0.0.1:{free_port()}", folder / "serve.log"
    how = {"program": Path(__file__).parent / "fault_run" / "poisoned.py", "env": machine.env}
    layout = [["--bind", bind], ["--only", "io"]] if postgres else [["--bind", bind]]
    watch = IdleMonitor(machine, [stack.enter_context(Serve(log, *words, **how)) for words in layout])
    days.run(watch, FaultInjector(watch, world, postgres))
    print_summary(days, world)
    return check_invariants(days, world, log.read_text(errors="replace"), f"http://{bind}")


def print_summary(days, world):
    from fault_run.verdict import repeated_paid_calls

    from digest.models import Delivery, Digest

    made, dates = days.made(), list(days.send_times)
    print(
        f"{made.total()} faults from {dates[0]} to {dates[-1]}:", ", ".join(f"{n} {k}" for k, n in made.most_common())
    )
    print(f"{days.strikes.in_mid_work} of the {days.strikes.made.total()} kills and outages came in the midst of work")
    message_count = Delivery.objects.filter(channel=None).count()
    print(f"{world.events} entries, {len(world.calls)} model calls, {message_count} messages to readers")
    print(f"answers lost with a killed process and asked for once more: {len(repeated_paid_calls(world))}")
    print(f"messages marked unknown: {Delivery.objects.filter(state='unknown').count()}")
    issues = Digest.objects.filter(date__in=dates).exclude(published_at=None).order_by("date")
    late = [round((issue.published_at - days.send_times[issue.date]).total_seconds() / 60) for issue in issues]
    print(f"minutes from send time to publication, by the shifted clock: {late}")


def check_invariants(days, world, log, site):
    from fault_run import verdict

    from tests.support.product import get

    promises = {
        "every entry served is stored once": verdict.every_entry_is_stored_once(world),
        "each day has one issue": verdict.each_day_has_one_issue(days.send_times),
        "no reader has two copies": verdict.no_reader_has_two_copies(world, days.readers, days.send_times),
        "each issue is posted once": verdict.check_each_issue_is_posted_once(days.platform, days.send_times),
        "no answered call was bought again": verdict.no_answer_is_bought_again(world),
        "nothing is stuck": verdict.nothing_is_stuck(),
        "an item that kills its worker is set aside": verdict.the_poisonous_item_is_set_aside(log),
        "the site answers": (f"{path} does not" for path in ["/", "/all/", "/healthz"] * 8 if not get(site + path)),
    }
    broken = False
    for promise, findings in promises.items():
        wrong = list(findings)
        print("BROKEN" if wrong else "holds ", promise, *(f"\n    {finding[:700]}" for finding in wrong[:8]))
        broken |= bool(wrong)
    return broken


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="on a server of its own, with a second io cluster")
    parser.add_argument("--short", action="store_true", help="16 faults in three days, in place of 200 in five")
    parser.add_argument("--faults", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", action="store_true", help="keep the database and the log")
    options, began = parser.parse_args(), time.monotonic()
    with temporary_folder(options.keep) as folder, ExitStack() as stack:
        broken = run_faults(options, stack, folder)
    print(f"{time.monotonic() - began:.0f} s")
    sys.exit(broken)
