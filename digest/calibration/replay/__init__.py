"""Replays the last two weeks' issues with a proposed change, to show how they would have differed."""
