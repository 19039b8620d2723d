"""Running the job outbox on Celery: leases, retries and the sweep."""
