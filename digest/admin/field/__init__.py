"""The guided set-up of a field."""
