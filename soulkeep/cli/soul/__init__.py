"""`soulkeep soul`. Each module here adds its subject's commands."""

from soulkeep.cli.base import group

app = group("Create souls, and store and recall their memories.")
