import pytest

from soulkeep.lib.crypto import master_key


@pytest.fixture
def use_keys(settings, runtime):
    """Take up other master keys, as a restart would."""

    def use(current, previous=None):
        settings.MASTER_KEY, settings.PREVIOUS_MASTER_KEY = current, previous
        master_key.cache_clear()
        key = master_key("django")
        settings.SECRET_KEY = key.hex()
        settings.SECRET_KEY_FALLBACKS = [key.previous.hex()] if key.previous else []

    yield use
    master_key.cache_clear()
