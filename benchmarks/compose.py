"""Times selecting a draft from 5,000 candidates, with few, some and many sources."""

import random
import time

import rig

from digest.compose.selection import select_stories
from digest.compose.types import Candidate, CategoryLimit, DraftLimits, MainReportOption


def day(seed, size, sources, companies):
    pick = random.Random(seed)
    outlets = [MainReportOption(0, n, f"Outlet {n}", core=n % 20 == 0, discovery=n % 7 == 3) for n in range(sources)]
    return [
        Candidate(
            story=story,
            category=pick.choice([0, 0, 1, 1, 2, 2, 2, 3, 4]),
            leads=tuple(pick.sample(outlets, min(voices := pick.choice([1, 1, 1, 1, 2, 3, 8]), 3))),
            points=pick.randint(50, 95) + 10 * voices,
            voices=voices,
            subjects=frozenset(f"Company {int(companies * pick.random() ** 3)}" for _ in range(pick.randint(0, 2))),
            has_summary=pick.random() < 0.8,
            native=pick.random() < 0.7,
            reserve=pick.random() < 0.3,
        )
        for story in range(size)
    ]


limits = DraftLimits({n: CategoryLimit(f"Category {n}", 2, 8) for n in range(5)})
select_stories(day(0, 10, 10, 5), limits)
rig.print_machine_info()
for sources, companies in ((12, 10), (300, 50), (3000, 500)):
    seconds = []
    for seed in range(5):
        candidates, began = day(seed, 5000, sources, companies), time.perf_counter()
        select_stories(candidates, limits)
        seconds.append(time.perf_counter() - began)
    print(f"5,000 candidates from {sources} sources: slowest of 5 days {max(seconds):.2f} s")
