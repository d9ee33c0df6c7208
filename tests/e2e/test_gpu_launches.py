import pytest
from launch_behaviour import *  # noqa: F403

pytestmark = pytest.mark.usefixtures("gpu")
