"""Operating an installation: backups, pruning, monitoring and diagnostics."""

# Written out, because reversing a URL would load the whole admin into a worker.
STATUS_PAGE = "/admin/status/"
