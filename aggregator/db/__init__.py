"""Database helpers: bulk writes, retries during an outage, and the PostgreSQL back end."""
