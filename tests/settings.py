"""The real settings, with a throw-away home. Programs and the model are kept between runs."""

import os
import tempfile
from pathlib import Path

from soulkeep.runtime.home import Home

_cache = Home(Path(__file__).resolve().parent.parent / ".cache")

for _name in list(os.environ):
    if _name.startswith(("SOULKEEP_", "DATABASE_", "REDIS_")):
        del os.environ[_name]
os.environ["SOULKEEP_HOME"] = os.path.join(  # noqa: PTH118
    tempfile.gettempdir(), f"soulkeep-test-{os.urandom(6).hex()}"
)
os.environ["SOULKEEP_PROGRAMS_DIR"] = str(_cache.programs)
os.environ["SOULKEEP_MODEL_DIR"] = str(_cache.models)

from soulkeep.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
