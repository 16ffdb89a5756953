"""Recordings are private, come back as written, and say where they are wrong."""

import pytest

from rsup.vt import cast

HEADER = '{"version": 2, "width": 80, "height": 24}\n'


def test_a_recording_comes_back_as_written_and_is_private(tmp_path):
    path = tmp_path / "a.cast"
    path.touch(0o644)
    recorder = cast.Recorder(path, 24, 80)
    for byte in "é\u2028".encode():
        recorder.output(bytes([byte]))
    recorder.resize(30, 100)
    recorder.close()
    rows, columns, events = cast.read(path)
    assert (rows, columns, path.stat().st_mode & 0o777) == (24, 80, 0o600)
    assert [event[1:] for event in events] == [("o", "é"), ("o", "\u2028"), ("r", "100x30")]


def test_a_file_saved_on_windows_works(tmp_path):
    path = tmp_path / "a.cast"
    path.write_text(HEADER + '\n[1, "o", "a"]\n\n', encoding="utf-8-sig", newline="\r\n")
    assert list(cast.read(path)[2]) == [(1, "o", "a")]


def test_version_3_counts_time_from_the_event_before(tmp_path):
    path = tmp_path / "a.cast"
    path.write_text('{"version": 3, "term": {"cols": 9, "rows": 2}}\n# note\n[1, "o", "a"]\n[0.5, "r", "8x3"]\n')
    rows, columns, (_, resize) = cast.read(path)
    assert (rows, columns, resize.time, resize.size) == (2, 9, 1.5, (3, 8))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "line 1: expected the header"),
        ('{"version": 1}', "line 1: expected the header"),
        (HEADER.replace("80", "0"), "line 1: the size is 0x24"),
        (HEADER + '\n[1, "o", "cut', "line 3: not JSON"),
        (HEADER + '[1, "o"]', "line 2: expected an event"),
        (HEADER + '[1, "r", "big"]', "line 2: expected a size"),
    ],
)
def test_an_error_names_the_file_and_line(tmp_path, text, complaint):
    path = tmp_path / "a.cast"
    path.write_text(text)
    with pytest.raises(cast.CastError, match=f"a.cast, {complaint}"):
        list(cast.read(path)[2])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(cast.CastError, match=r"none\.cast: No such file"):
        cast.read(tmp_path / "none.cast")
