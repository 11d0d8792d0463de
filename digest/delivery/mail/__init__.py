"""E-mail delivery: rendering, transports, and sending an issue to every subscriber."""
