"""Splits binary files into records: the Collector's length-prefixed ones, and the batches of a protobuf message."""

from agenttop.formats.decoding import Damage, Decoding
from agenttop.formats.framing.compression import ZSTD_MAGIC, Inflater
from agenttop.formats.framing.json_records import JsonRecords
from agenttop.model.errors import InputError, LimitError

PREFIX_BYTES = 4
BATCH_TAG = 0x0A
_LONGEST_VARINT = 10
_TEMPO_TAGS = (0x12, 0x18, 0x22)
_TEMPO_PARTIAL = b"\x18\x01"


class PrefixedRecords:
    """Each record is a big-endian length and then protobuf or JSON, which may be a zstd frame."""

    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding
        self._number = 0

    def consume(self, data: bytearray, final: bool) -> int:
        position = 0
        while position < len(data):
            start = position + PREFIX_BYTES
            end = start + int.from_bytes(data[position:start])
            self._decoding.place = f"record {self._number + 1:,}"
            if end > len(data):
                return _cut_off(self._decoding, data) if final else position
            self._number += 1
            self._read(bytes(data[start:end]))
            position = end
        return position

    def _read(self, record: bytes) -> None:
        try:
            content = self._inflated(record) if record.startswith(ZSTD_MAGIC) else bytearray(record)
        except LimitError:
            raise
        except InputError as error:
            self._decoding.skip(Damage.RECORD, error)
            return
        if content.startswith(b"{"):
            JsonRecords(self._decoding).consume(content, final=True)
        elif content:
            _read_protobuf(bytes(content), b"", self._decoding)

    def _inflated(self, frame: bytes) -> bytearray:
        inflater, content = Inflater("zstd"), bytearray()
        for piece in inflater.inflate_file(frame, self._decoding):
            content += piece
            self._decoding.check_record_size(len(content))
        if inflater.mid_frame:
            raise InputError("damaged zstd data: it is cut off")
        return content


class ProtobufBatches:
    """A TracesData message, or several joined, read one top-level field at a time."""

    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding
        self._number = 0

    def consume(self, data: bytearray, final: bool) -> int:
        position = 0
        while position < len(data):
            tag = data[position]
            size, start = _varint(data, position + 1)
            # Tempo's v2 answer adds fields of its own; one of them is a bare number.
            end = start if tag & 7 == 0 else start + size
            self._decoding.place = f"protobuf batch {self._number + 1:,}"
            if end > len(data):
                return _cut_off(self._decoding, data) if final else position
            if tag == BATCH_TAG:
                self._number += 1
                _read_protobuf(bytes(data[position:end]), bytes(data[start:end]), self._decoding)
            elif data[position:end] == _TEMPO_PARTIAL:
                self._decoding.note("Tempo gave only part of the trace.")
            elif tag not in _TEMPO_TAGS:
                self._decoding.skip(Damage.RECORD, "not OTLP protobuf")
            position = end
        return position


def _varint(data: bytearray, start: int) -> tuple[int, int]:
    """The number and where it ends, which is past the end of `data` if it is cut off."""
    value = 0
    for offset, byte in enumerate(data[start : start + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << (7 * offset)
        if byte < 0x80:
            return value, start + offset + 1
    return value, start + _LONGEST_VARINT


def _cut_off(decoding: Decoding, data: bytearray) -> int:
    decoding.skip(Damage.CUT_OFF)
    return len(data)


def _read_protobuf(message: bytes, content: bytes, decoding: Decoding) -> None:
    """`content` is the message's first field, which is where Tempo's v2 answer keeps the real message."""
    from agenttop.formats.otlp import protobuf_reader as otlp_protobuf

    for candidate in (message, content):
        if otlp_protobuf.holds_spans(candidate):
            otlp_protobuf.read(candidate, decoding)
            return
    if otlp_protobuf.read_other_signal(message, decoding):
        decoding.recognised = True
    else:
        decoding.skip(Damage.RECORD, "not OTLP protobuf")
