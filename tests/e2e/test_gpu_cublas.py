import pytest
from cublas_behaviour import *  # noqa: F401, F403

pytestmark = pytest.mark.usefixtures("gpu")
