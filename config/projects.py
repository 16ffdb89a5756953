"""Which project a checkout belongs to, read from git's own files: running git would double a short command's time.

A project is its repository's common git folder, which all of its worktrees share. Outside a repository, a folder is
its own project. gitrepository-layout(5) describes the files.
"""

import os
from pathlib import Path

TEAM_FILE = "rsup.toml"
HOME_MARK = "rsup-home"  # in the git folder of a worktree that rsup uses: the path of the checkout that it serves


def git_folder(worktree: Path) -> Path:
    """The folder with this worktree's own `HEAD`."""
    link = _first_line(worktree / ".git")
    return (worktree / link.removeprefix("gitdir: ")).resolve() if link else worktree / ".git"


def repository_of(worktree: Path) -> Path:
    own = git_folder(worktree)
    return (own / _first_line(own / "commondir")).resolve() if os.path.isfile(own / "HEAD") else worktree


def home_of(worktree: Path) -> Path:
    """The folder whose channel this worktree is in: itself, unless rsup has put an agent there for another."""
    return Path(_first_line(git_folder(worktree) / HOME_MARK) or worktree)


def root_of(worktree: Path) -> Path:
    """The repository's main worktree. A bare repository or a submodule names none, and then the home stands for it."""
    repository = repository_of(worktree)
    return repository.parent if repository.name == ".git" else home_of(worktree)


def branch_of(worktree: Path) -> str | None:
    """None on a detached `HEAD`, and in the reftable format, which keeps only a placeholder in that file."""
    _, found, branch = _first_line(git_folder(worktree) / "HEAD").partition("ref: refs/heads/")
    return branch if found and branch != ".invalid" else None


def _first_line(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).partition("\n")[0].rstrip("\r") if path.is_file() else ""
    except OSError:
        return ""
