"""Inputs that `benchmarks/fuzz.py` found, and their kin.

A pattern that starts over at each character of a run takes hours on these, and so never finishes its test.
"""

import pytest

from aggregator.config.logs import redact_secrets
from aggregator.text.sentences import sentences

RUN = 1_000_000


@pytest.mark.parametrize("mark", "!.?…")
def test_a_long_run_of_marks_ends_a_sentence_only_before_a_capital(mark):
    run = mark * RUN
    assert sentences(f"Oslo{run}x sells. Yes{run} It does") == [f"Oslo{run}x sells.", f"Yes{run}", "It does"]


def test_a_long_run_of_capitals_in_a_log_is_no_secret():
    assert redact_secrets(line := "A" * RUN + "1") == line
