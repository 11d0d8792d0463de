"""Exponential back-off."""

from datetime import timedelta

# Enough for any first wait to pass its limit, and too few to overflow a timedelta.
MOST_DOUBLINGS = 20


def back_off(failures: int, first: timedelta, longest: timedelta) -> timedelta:
    """How long to wait after this many failures in a row: `first`, then twice as long each time, up to `longest`."""
    return min(first * (1 << min(max(failures - 1, 0), MOST_DOUBLINGS)), longest)
