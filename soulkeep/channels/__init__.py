"""The door for chat apps: service → verify → inbox → job → outbox → service."""
