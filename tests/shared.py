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


def sources():
    """The product's code by path, less its migrations."""
    packages = ["soulkeep", "workers", "governance", "memory", "souls", "orgs"]
    files = (path for package in packages for path in (CHECKOUT / package).rglob("*.py"))
    return {
        str(f.relative_to(CHECKOUT)): f.read_text() for f in files if "migrations" not in f.parts
    }
