import os
from uuid import uuid4

import pytest


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data" / "store.sqlite"


@pytest.fixture
def postgres():
    """The URL of an empty schema."""
    if not (url := os.environ.get("TOKENTHRIFT_TEST_POSTGRES")):
        pytest.skip("TOKENTHRIFT_TEST_POSTGRES is not set")
    import psycopg

    schema = f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture(params=["file", "postgres"])
def store(request):
    return str(request.getfixturevalue(request.param))
