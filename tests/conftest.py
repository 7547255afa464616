import os

os.environ["SDL_VIDEODRIVER"] = "dummy"

import pytest
from hypothesis import settings
from support import TINY

import socialrl

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A finished bush-world study. Copy its folder before changing it."""
    return socialrl.run(TINY, tmp_path_factory.mktemp("tiny"), workers=1, quiet=True)


@pytest.fixture
def no_report(monkeypatch):
    """Write the tables but skip the figures, which take longer than a tiny study does."""
    from socialrl.study.tables import write_tables

    monkeypatch.setattr("socialrl.api._publish", write_tables)
