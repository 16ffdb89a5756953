"""A profile that could not work is refused when it is loaded."""

import pytest

from rsup.config import paths, profile
from rsup.config.schema import ConfigError


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("commands = []", "`commands` must name"),
        ("prefix = ''", "`prefix` must be"),
        ("prefix = 'CC'", "`prefix` must be"),
        ("prefix = 'c c'", "`prefix` must be"),
    ],
)
def test_a_profile_whose_agent_could_not_be_started_or_addressed_is_refused(tmp_path, monkeypatch, text, complaint):
    monkeypatch.setenv("RSUP_HOME", str(tmp_path))
    paths.profiles_folder().mkdir()
    (paths.profiles_folder() / "claude.toml").write_text(text)
    with pytest.raises(ConfigError, match=f"{tmp_path.name}/profiles/claude.toml: {complaint}"):
        profile.load("claude")


def test_a_whole_profile_of_the_users_stands_alone_where_the_bundled_one_yields(tmp_path, monkeypatch):
    monkeypatch.setenv("RSUP_HOME", str(tmp_path))
    paths.profiles_folder().mkdir()
    for kind in ("copilot", "claude"):
        (paths.profiles_folder() / f"{kind}.toml").write_text(f"prefix = 'my'\ncommands = ['{kind}']")
    (paths.profiles_folder() / "qwen.toml").write_text("prefix = 'my'")
    assert [bool(profile.load(kind).launch) for kind in ("copilot", "claude", "qwen")] == [False, True, True]
