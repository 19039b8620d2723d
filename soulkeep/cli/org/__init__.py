"""`soulkeep org`. Each module here adds its subject's commands."""

import typer

app = typer.Typer()
