"""Backups. One file holds an installation, and can be restored by any later release on either database."""
