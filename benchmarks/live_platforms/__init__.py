"""Real publishing platforms on loopback, for platforms.py."""
