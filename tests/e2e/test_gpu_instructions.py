"""This GPU gives the recorded bits for every instruction form, but where PTX allows several results."""

import pytest
from test_instructions import RECORDED, recorder  # noqa: F401

pytestmark = pytest.mark.usefixtures("gpu")


def test_the_gpu_agrees_with_the_recording(cuvet, recorder):  # noqa: F811
    run = cuvet.execute([recorder])
    if run.status == 2:
        pytest.skip("the forms need sm_90 or later")
    assert run.stdout.splitlines() == RECORDED.read_text().splitlines(), run.stderr[:4000]
