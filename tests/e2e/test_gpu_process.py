import pytest
from process_behaviour import *  # noqa: F403

pytestmark = pytest.mark.usefixtures("gpu")
