"""Schemathesis over the whole schema, for longer than the tests run it.

python -m benchmarks.conformance
"""

import os
from pathlib import Path
from typing import Annotated

import pytest
import typer

TEST = Path(__file__).resolve().parent.parent / "tests" / "operations" / "test_schemathesis.py"


def main(
    examples: Annotated[int, typer.Option(min=1, help="Random requests for each operation.")] = 30,
    boundaries: Annotated[bool, typer.Option(help="Also try each field's edge values.")] = True,
    seed: int = 2,
) -> None:
    os.environ["CONFORMANCE_EXAMPLES"], os.environ["CONFORMANCE_SEED"] = str(examples), str(seed)
    os.environ["CONFORMANCE_BOUNDARIES"] = "1" * boundaries
    raise typer.Exit(pytest.main([str(TEST), "--quiet", "--capture=no", "--tb=short"]))


if __name__ == "__main__":
    typer.run(main)
