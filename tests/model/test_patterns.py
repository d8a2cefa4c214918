import re

import pytest

from agenttop.model.patterns import lazy_pattern


def test_it_matches_as_a_compiled_pattern_does():
    assert lazy_pattern(r"a(\d)", re.IGNORECASE).search("xA7")[1] == "7"
    assert lazy_pattern(rb"\s+").sub(b" ", b"a \n b") == b"a b"


def test_nothing_is_compiled_until_it_is_used():
    broken = lazy_pattern("(")
    with pytest.raises(re.error):
        broken.match("")
