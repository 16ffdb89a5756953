"""An agent's changes, as git tells them."""

from rsup.supervisor.top import changes
from tests.support.repository import commit, git, repository


def test_commits_edits_and_new_files_count_since_the_fork_and_the_index_is_left_alone(tmp_path):
    main, own = repository(tmp_path / "shop"), tmp_path / "coder"
    git(main, "worktree", "add", "-b", "coder", own)
    assert changes.count(str(own)) == ""
    commit(main, "later-on-main")
    commit(own, "committed")
    (own / "README").write_text("edited\n")
    (own / "néw file").write_bytes(b"one\n\xff\n")
    status = git(own, "status", "--porcelain")
    assert (changes.count(str(own)), changes.count(str(main))) == ("+4 -1", "")
    diff = changes.diff(str(own))
    assert all(part in diff for part in ("+committed", "+edited", "néw file")) and "later-on-main" not in diff
    assert git(own, "status", "--porcelain") == status


def test_a_folder_with_no_commit_or_no_repository(tmp_path):
    (tmp_path / "first").write_text("a\nb\n")
    assert changes.count(str(tmp_path)) == changes.count(str(tmp_path / "gone")) == ""
    git(tmp_path, "init", "-q")
    assert changes.count(str(tmp_path)) == "+2 -0"
