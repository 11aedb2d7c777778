import unittest

import torch
from tinynet.model import TinyNet


class TinyNetTest(unittest.TestCase):
    def test_gives_a_score_for_each_class(self) -> None:
        assert TinyNet(classes=7)(torch.zeros(4, 3, 32, 32)).shape == (4, 7)
