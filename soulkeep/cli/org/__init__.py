"""`soulkeep org`. Each module here adds its subject's commands."""

from soulkeep.cli.base import group

app = group("Create and inspect orgs.")
