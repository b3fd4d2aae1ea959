from pathlib import Path

import pytest

from tests.nn.teaching.printouts import NETS, printout

PAGES = (Path(__file__).parent / "printouts.txt").read_text("utf-8").split("## ")[1:]
RECORDED = dict(page.strip().split("\n", 1) for page in PAGES)


@pytest.mark.parametrize("name", NETS)
def test_a_net_of_dense_layers_prints_the_released_equations(name):
    assert printout(name) == RECORDED[name]
