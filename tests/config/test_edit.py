import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from rsup.config import edit, schema, settings
from rsup.config.schema import ConfigError

LAYOUTS = {
    "empty": ("", "[limits]\nexchange = 7\n"),
    "comments": (
        "# top\n[limits] # why\n# exchange = 1\nexchange   = 50  # fifty\n",
        "# top\n[limits] # why\n# exchange = 1\nexchange   = 7  # fifty\n",
    ),
    "new key": ("[limits] # why\n\n# next\n[run]\n", "[limits] # why\nexchange = 7\n\n# next\n[run]\n"),
    "new table": ("[run]\nnotify = true # end", "[run]\nnotify = true # end\n[limits]\nexchange = 7\n"),
    "quoted": ("[ 'limits' ]\n\"exchange\"=1#x", "[ 'limits' ]\n\"exchange\"=7#x"),
    "dotted": ("limits.exchange = 1 # x\n", "limits.exchange = 7 # x\n"),
    "new dotted": ("limits.pair_per_minute = 1 # x\n", "limits.pair_per_minute = 1 # x\nlimits.exchange = 7\n"),
    "inline": ("limits = { exchange = 1 } # x\n", "limits = { exchange = 7 } # x\n"),
    "new inline": (
        "limits = { pair_per_minute = 1 } # x\n",
        "limits = { pair_per_minute = 1, exchange = 7} # x\n",
    ),
    "same value": ("# exchange = 1\nlimits.exchange = 7\n", "# exchange = 1\nlimits.exchange = 7\n"),
    "scattered": (
        "limits.exchange = 1\nrun.notify = true\nlimits.pair_per_minute = 1 # x\n",
        "limits.exchange = 7\nrun.notify = true\nlimits.pair_per_minute = 1 # x\n",
    ),
    "bad type": ("[limits]\nexchange = 'a # b' # c\n", "[limits]\nexchange = 7 # c\n"),
    "bad number": ("[limits]\nexchange = nan # c\n", "[limits]\nexchange = 7 # c\n"),
    "equal float": ("[limits]\nexchange = 7.0 # c\n", "[limits]\nexchange = 7 # c\n"),
    "bad syntax": ("[limits]\nexchange = a lot # c\n", "[limits]\nexchange = 7 # c\n"),
    "bad table": ("limits = 3\n", "\n[limits]\nexchange = 7\n"),
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config.toml"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_value_changes(file, layout):
    before, after = LAYOUTS[layout]
    file.write_text(before)
    assert edit.set_value(file, "limits", "exchange", 7) is None
    assert file.read_bytes() == after.encode()


@pytest.mark.parametrize("layout", [name for name, (before, _) in LAYOUTS.items() if "\n" in before])
def test_a_windows_file_stays_one(file, layout):
    before, after = (text.replace("\n", "\r\n").encode("utf-8-sig") for text in LAYOUTS[layout])
    file.write_bytes(before)
    edit.set_value(file, "limits", "exchange", 7)
    assert file.read_bytes() == after


@pytest.mark.parametrize("value", ["ctrl-\\", 'a "#" b', "x = 1\n[limits]", "é\\1"])
def test_text_stays_text(file, value):
    file.write_text("[run]\nprefix_key = 'ctrl-a' # mine\n")
    edit.set_value(file, "run", "prefix_key", value)
    assert schema.read_table(file) == {"run": {"prefix_key": value}}
    assert file.read_text().endswith(" # mine\n")


@pytest.mark.parametrize(
    ("before", "value", "complaint"),
    [
        ("[limits]\nexchange = [\n  1, # keep me\n]\n", 7, "could drop a comment"),
        ("[run]\nnotfy = true\n", 7, "`run.notify`. Mend that first"),
        ("[run\n", 7, "not valid TOML"),
        ("[run]\nexchange = a lot\n", 7, "not valid TOML"),
        ("[[limits]]\nexchange = 1 # keep me\n", 7, "could drop a comment"),
        ("[limits]\nexchange = 1\n", -1, "must be from 0"),
    ],
)
def test_a_refused_change_leaves_the_file_alone(file, before, value, complaint):
    file.write_text(before)
    with pytest.raises(ConfigError, match=complaint):
        edit.set_value(file, "limits", "exchange", value)
    assert file.read_text() == before


def test_two_bad_values_are_mended_one_after_the_other(file):
    file.write_text("[limits]\nexchange = -1\npair_per_minute = 'x'\n")
    assert "limits.pair_per_minute" in str(edit.set_value(file, "limits", "exchange", 7))
    assert edit.set_value(file, "limits", "pair_per_minute", 8) is None
    assert schema.read_table(file) == {"limits": {"exchange": 7, "pair_per_minute": 8}}


def test_a_link_stays_a_link_and_the_mode_stays(file, tmp_path):
    target = tmp_path / "dotfiles.toml"
    target.touch()
    target.chmod(0o640)
    file.symlink_to(target)
    edit.set_value(file, "run", "notify", True)
    assert file.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("[run]\nnotify = true\n", 0o640)


@pytest.mark.parametrize(
    ("protect", "complaint"),
    [(lambda file: file.chmod(0o444), "read-only"), (lambda file: os.link(file, f"{file}.twin"), "hard links")],
)
def test_a_file_that_must_not_be_replaced_is_not(file, protect, complaint):
    file.write_text("# mine\n")
    protect(file)
    with pytest.raises(ConfigError, match=complaint):
        edit.set_value(file, "run", "notify", True)
    assert file.read_text() == "# mine\n"


def test_a_full_disk_leaves_the_old_file_and_no_litter(file, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    file.write_text("# mine\n")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ConfigError, match="No space left"):
        edit.set_value(file, "run", "notify", True)
    assert [(found, found.read_text()) for found in file.parent.iterdir()] == [(file, "# mine\n")]


def test_changes_made_at_once_all_land(file):
    names = settings.Retention._fields
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: edit.set_value(file, "retention", name, 3), names))
    assert schema.read_table(file) == {"retention": dict.fromkeys(names, 3)}
