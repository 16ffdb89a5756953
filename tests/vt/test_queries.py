"""Status reports are read, and queries are answered as a terminal would."""

import pytest

from rsup.vt import status
from rsup.vt.emulator import Emulator
from rsup.vt.status import Report


def answers(text):
    emulator = Emulator(24, 80)
    return b"".join(map(emulator.answer, emulator.scan(text.replace("^[", "\x1b").encode()))).replace(b"\x1b", b"^[")


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("^[[c^[[>c^[[5n", "^[[?62;22c^[[>1;10;0c^[[0n"),
        ("ab^[[6n\r\ncde^[[?6nf", "^[[1;3R^[[?2;4R"),
        ("^[[5;9r^[[?6h^[[2;2H^[[6n", "^[[2;2R"),
        ("^[[?u^[[>5u^[[?u", "^[[?0u^[[?5u"),
        ("^[[>0q", "^[P>|rsup^[\\"),
        ("^[[?2026$p^[[?2026h^[[?2026$p^[[?2027$p^[[4$p", "^[[?2026;2$y^[[?2026;1$y^[[?2027;0$y^[[4;2$y"),
        ("^[]11;?\x07", "^[]11;rgb:0000/0000/0000\x07"),
        ("^[]10;rgb:1/2/3\x07^[]10;?^[\\", "^[]10;rgb:1/2/3^[\\"),
        ("^[]4;67;?;255;?\x07", "^[]4;67;rgb:5f5f/8787/afaf\x07^[]4;255;rgb:eeee/eeee/eeee\x07"),
        ("^[[14t^[[18t", "^[[4;384;640t^[[8;24;80t"),
        ("^[[>4;2m^[[?4m^[[>4;?m", "^[[>4;2m^[[>4;2m"),
        ("^[P+q436f;4d73^[\\", "^[P1+r436f=323536^[\\^[P0+r4d73^[\\"),
        ("^[]7501;?\x07^[[c", "^[]7501;?^[\\^[[?62;22c"),
        ("^[]99;i=1:p=?;^[\\^[]1337;Capabilities^[\\^[_Gi=1,a=q;AAAA^[\\^[[99n", ""),
    ],
)
def test_a_query_gets_a_terminals_answer(asked, answer):
    assert answers(asked) == answer.encode()


def test_the_status_query_is_told_from_the_others():
    assert [query.is_status for query in Emulator(24, 80).scan(status.SUPPORTED + b"\x1b[c")] == [True, False]


def test_a_report_is_read_field_by_field():
    found = Emulator(24, 80).scan(b"\x1b]7501;state=blocked:app=x:kind=permission:msg=b2s:progress=7:new=1\x07")
    assert found == [Report("blocked", app="x", kind="permission", message="ok", progress=7)]


@pytest.mark.parametrize("body", [b"", b"state=resting", b"app=idle", b"state=idle:msg=" + b"A" * 4096], ids=len)
def test_a_malformed_report_is_none(body):
    assert Emulator(24, 80).scan(b"\x1b]7501;%b\x07" % body) == []


def test_only_a_report_without_an_id_speaks_for_the_program():
    emulator = Emulator(24, 80)
    emulator.scan(b"\x1b]7501;state=working\x07\x1b]7501;state=done:id=a\x07\x1b]7501;state=clear:id=a\x07")
    assert emulator.report == Report("working")
    emulator.scan(status.CLEAR)
    assert emulator.view().report is None
