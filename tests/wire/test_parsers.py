"""The parsers of requests and frames: no crash, bounded memory, and the same result however the bytes are split."""

import json
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsup.supervisor.errors import UsageError
from rsup.supervisor.wire import frames, lines
from rsup.supervisor.wire.frames import Tag

LIMIT = 60
seeded = settings(derandomize=True, deadline=None, max_examples=150)
cuts = st.lists(st.integers(0, 200), max_size=12)
REQUEST_PIECES = [
    b'{"version": 1, "op": "status"',
    b"}",
    b"}\n",
    b"\n",
    b', "a": ',
    b"[",
    b"NaN",
    b'"\\ud800"',
    b"9" * 30,
]
packed = st.builds(frames.pack, st.sampled_from(Tag), st.binary(max_size=20))


def streams(pieces):
    return st.lists(pieces | st.binary(max_size=6), max_size=10).map(b"".join)


def splits(data, places):
    """The data whole, cut at these places, and byte by byte."""
    for edges in ([], sorted(places), range(len(data))):
        yield [data[start:end] for start, end in pairwise([0, *edges, len(data) + 200])]


def requests_in(chunks):
    buffer, found = lines.Buffer(LIMIT), []
    try:
        for chunk in chunks:
            buffer.rest += chunk
            while (line := buffer.take()) is not None:
                found.append(json.dumps(lines.decode_request(line)))
            assert len(buffer.rest) <= LIMIT
    except UsageError as error:
        found.append(str(error))
    return found


def frames_in(chunks):
    decoder = frames.Decoder()
    return [frame for chunk in chunks for frame in decoder.feed(chunk)]


@seeded
@given(streams(st.sampled_from(REQUEST_PIECES)), cuts)
def test_requests_are_read_or_refused_alike_however_they_are_split(data, places):
    whole, cut, single = map(requests_in, splits(data, places))
    assert whole == cut == single


@seeded
@given(streams(packed), cuts)
def test_any_bytes_give_the_same_frames_however_they_are_split(data, places):
    whole, cut, single = map(frames_in, splits(data, places))
    assert whole == cut == single


@seeded
@given(st.lists(st.tuples(st.sampled_from(Tag), st.binary(max_size=20))), cuts)
def test_frames_arrive_as_they_were_packed(sent, places):
    for chunks in splits(b"".join(frames.pack(*frame) for frame in sent), places):
        assert frames_in(chunks) == sent


def test_output_longer_than_a_frame_arrives_in_several():
    [(_, first), last] = frames_in([frames.pack(Tag.OUTPUT, bytes(frames.LONGEST) + b"x")])
    assert (len(first), last) == (frames.LONGEST, (Tag.OUTPUT, b"x"))


@pytest.mark.parametrize("chunk", [b"\xff" * 65536, frames.pack(Tag.KEYS, bytes(1000)) * 64], ids=["broken", "sound"])
def test_an_endless_stream_of_frames_takes_bounded_memory(chunk):
    decoder = frames.Decoder()
    tracemalloc.start()
    for _ in range(300):
        decoder.feed(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20
