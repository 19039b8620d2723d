"""Commands that start a job, and see it through."""
