import os

import pytest

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
