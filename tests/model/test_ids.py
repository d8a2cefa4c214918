import pytest

from agenttop.model.ids import normal_parent_id, normal_span_id, normal_trace_id


@pytest.mark.parametrize(
    "written",
    ["00F067AA0BA902B7", "0xf067aa0ba902b7", "f067aa0ba902b7", "APBnqgupArc=", 0xF067AA0BA902B7, "67667974448284343"],
)
def test_a_span_id_has_one_spelling(written):
    assert normal_span_id(written) == "00f067aa0ba902b7"


@pytest.mark.parametrize(
    "written", ["AF7651916CD43DD8448EB211C80319C", "0af76519-16cd-43dd-8448-eb211c80319c", "CvdlGRbNQ92ESOshHIAxnA=="]
)
def test_a_trace_id_has_one_spelling(written):
    assert normal_trace_id(written) == "0af7651916cd43dd8448eb211c80319c"


def test_digits_are_hex_unless_there_are_too_many():
    assert normal_span_id("1234567890123456") == "1234567890123456"
    assert normal_span_id(str(2**64 - 1)) == normal_span_id(-1) == "f" * 16


def test_an_id_that_is_not_hex_stays_as_written():
    assert normal_span_id("Root_span_001") == "Root_span_001"


@pytest.mark.parametrize(
    "written", [None, "", 0, "0", "0x0000000000000000", "AAAAAAAAAAA=", bytes(8), "\0" * 16, "None"]
)
def test_an_empty_or_zero_parent_is_none(written):
    assert normal_parent_id(written) is None
