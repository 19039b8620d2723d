import pytest

from tests.oauth.flows import App


@pytest.fixture
def ana(acme):
    return acme.member("ana", "org:sales:*")


@pytest.fixture
def app(live):
    return App.registered(live)
