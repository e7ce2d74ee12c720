from amicus.api import app as api
from amicus.settings import load_settings
from tests.admin.conftest import _people, run, source  # noqa: F401
from tests.helpers import NOW

TOKEN = "token-of-the-tests"


def client_of(folder, as_of=NOW, **options):
    """Calls the routes of `amicus serve` in this process."""
    settings = load_settings(source=folder, as_of=as_of, **options)
    client = api.create_app(settings, TOKEN).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return client


def status(client, key):
    return client.get(f"/v1/users/{key}/profile").status_code
