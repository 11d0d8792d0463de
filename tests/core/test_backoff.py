from datetime import timedelta

from aggregator.jobs.backoff import back_off


def test_the_wait_doubles_up_to_its_limit():
    waits = [back_off(failures, timedelta(minutes=1), timedelta(minutes=10)) for failures in (0, 1, 2, 3, 4, 5, 10**6)]
    assert waits == [timedelta(minutes=minutes) for minutes in (1, 1, 2, 4, 8, 10, 10)]
