import pytest
from suite_behaviour import *  # noqa: F403

pytestmark = pytest.mark.usefixtures("gpu")
