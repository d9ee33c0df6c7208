import pytest
from cublas_behaviour import *  # noqa: F401, F403


@pytest.fixture(autouse=True)
def in_a_dry_run(cuvet):
    cuvet.variables["CUVET_DRY_RUN"] = "1"
