import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsup.vt.keys import PASTE_END, PASTE_START, Decoder, Kind

FRAGMENTS = [PASTE_START, PASTE_END, b"\x1b", b"\x1b[", b"\x1b]1", b"\x1bP>", b"\x1b\\", b"\x1b[M", b"\x1bO", b"9" * 70]
FRAGMENTS += [bytes([byte]) for byte in b"0123;:<?u~Mm$\x07\r\x03a\xc3\xa9"]
STREAMS = st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=3), max_size=25).map(b"".join)
IN_PIECES = (Kind.TEXT, Kind.ANSWER, Kind.PASTE, Kind.PASTE_END)


def decode(*chunks):
    decoder = Decoder()
    return [event for chunk in chunks for event in decoder.feed(chunk)] + decoder.flush()


@pytest.mark.parametrize(
    ("key", "encodings"),
    [
        ("enter", ["\r", "\x1b[13u", "\x1b[13;129u", "\x1b[57414u", "\x1bOM", "\x1b[27;1;13~"]),
        ("shift-enter", ["\x1b[13;2u", "\x1b[27;2;13~"]),
        ("esc", ["\x1b", "\x1b[27u", "\x1b[27;1:1u"]),
        ("backspace", ["\x7f", "\x1b[127u", "\x1b[127;1:2u"]),
        ("ctrl-c", ["\x03", "\x1b[99;5u", "\x1b[99;69u", "\x1b[1089::99;5u", "\x1b[27;5;99~", "\x1b[27;5;67~"]),
        ("ctrl-\\", ["\x1c", "\x1b[92;5u", "\x1b[92;197:1u", "\x1b[27;5;92~"]),
        ("ctrl-^", ["\x1e", "\x1b[54:94;6u", "\x1b[27;6;94~"]),
        ("ctrl-space", ["\0", "\x1b[32;5u"]),
        ("alt-b", ["\x1bb", "\x1b[98;3u"]),
        ("alt-[", ["\x1b[", "\x1b[91;3u"]),
        ("left", ["\x1b[D", "\x1bOD", "\x1b[1;129:1D", "\x1b[57417u"]),
        ("delete", ["\x1b[3~", "\x1b[3;1:2~"]),
        ("", ["\x1b[15~", "\x1b[57376u", "\x1b[99999999999u", "\x1b[55296u"]),
    ],
)
def test_a_key_has_one_name_in_every_encoding(key, encodings):
    for encoding in encodings:
        assert [(event.kind, event.key) for event in decode(encoding.encode())] == [(Kind.KEY, key)], encoding


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("\x1b[35u", "#"),
        ("\x1b[51:35;2u", "#"),
        ("\x1b[51;2;35u", "#"),
        ("\x1b[27;2;35~", "#"),
        ("\x1b[97;2u", "A"),
        ("\x1b[97;65u", "A"),
        ("\x1b[0;;233u", "é"),
        ("\x1b[57400u", "1"),
        ("\x1b[97;5u", ""),
    ],
)
def test_an_encoded_key_tells_what_it_types(encoding, text):
    assert [event.text for event in decode(encoding.encode())] == [text]


@pytest.mark.parametrize(
    ("kind", "sequences"),
    [
        (Kind.CLICK, ["\x1b[<0;3;4M", "\x1b[M ##", "\x1b[32;3;4M"]),
        (Kind.MOUSE, ["\x1b[<0;3;4m", "\x1b[<35;3;4M", "\x1b[<64;3;4M", "\x1b[M###"]),
        (Kind.FOCUS_IN, ["\x1b[I"]),
        (Kind.FOCUS_OUT, ["\x1b[O"]),
        (Kind.RELEASE, ["\x1b[97;1:3u", "\x1b[1;1:3A", "\x1b[3;1:3~"]),
        (Kind.MODIFIER, ["\x1b[57441;2u"]),
        (Kind.ANSWER, ["\x1b[?62;4c", "\x1b[5;1R", "\x1b[?7u", "\x1b[?2026;2$y", "\x1b[>4;2m", "\x1b[4;600;800t"]),
        (Kind.ANSWER, ["\x1b]11;#000000\x07", "\x1b]7501;?\x1b\\", "\x1bP>|kitty(1)\x1b\\", "\x1b_Gi=1;OK\x1b\\"]),
    ],
)
def test_what_is_no_key_is_told_apart(kind, sequences):
    for sequence in sequences:
        *events, last = decode(sequence.encode() + b"x")
        assert ({event.kind for event in events}, last[:2]) == ({kind}, (Kind.TEXT, b"x")), sequence


def test_a_broken_answer_does_not_keep_the_keyboard():
    assert decode(b"\x1b]11;rgb:00", b"\x03")[-1].key == "ctrl-c"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(STREAMS)
def test_bytes_mean_the_same_however_they_are_split(stream):
    def meanings(events):
        assert b"".join(event.data for event in events) == stream
        kinds = [(Kind.PASTE if event.kind is Kind.PASTE_END else event.kind, event) for event in events]
        return [kind if kind in IN_PIECES else event for kind, event in kinds for _ in event.data]

    assert meanings(decode(*(bytes([byte]) for byte in stream))) == meanings(decode(stream))


@pytest.mark.parametrize("start", [b"\x1b[", b"\x1b]52;", b"\x1bP1", PASTE_START])
def test_an_endless_sequence_is_not_held(start):
    decoder = Decoder()
    given_out = sum(len(event.data) for chunk in [start, *[b"1" * 50] * 100] for event in decoder.feed(chunk))
    assert given_out == len(start) + 5000
