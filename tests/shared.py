from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
FOLDER = CHECKOUT.parent / "shared"


def shared_file(name):
    """One of the public test files that are kept beside the checkout, not in it."""
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, which is not part of the project")
    return path
