"""Running Soulkeep on one machine, with no Docker and no root."""
