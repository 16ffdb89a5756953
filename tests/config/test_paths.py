from rsup.config import paths


def test_folders_follow_rsup_home_then_the_xdg_variables(monkeypatch, tmp_path):
    monkeypatch.delenv("RSUP_HOME", raising=False)
    monkeypatch.setattr("sys.platform", "linux")
    for name, value in {"HOME": tmp_path, "XDG_CONFIG_HOME": "/settings", "XDG_STATE_HOME": "relative"}.items():
        monkeypatch.setenv(name, str(value))
    assert (str(paths.config_folder()), paths.state_folder()) == ("/settings/rsup", tmp_path / ".local/state/rsup")
    monkeypatch.setenv("RSUP_HOME", "~/all")
    assert paths.config_folder() == paths.state_folder() == tmp_path / "all"


def test_a_project_is_a_repository_or_a_worktree_and_never_an_empty_git_folder(tmp_path):
    for folder in ("repository/.git", "repository/stray/.git", "repository/worktree/src"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "repository/.git/HEAD").touch()
    (tmp_path / "repository/worktree/.git").touch()
    assert paths.project_of(tmp_path / "repository/stray").name == "repository"
    assert paths.project_of(tmp_path / "repository/worktree/src").name == "worktree"
