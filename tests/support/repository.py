"""Real git repositories for tests."""

import subprocess

IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")


def git(folder, *words):
    return subprocess.check_output(["git", "-C", folder, *IDENTITY, *words], text=True, stderr=subprocess.PIPE).strip()


def commit(folder, name="README"):
    (folder / name).write_text(f"{name}\n")
    git(folder, "add", name)
    git(folder, "commit", "-qm", f"Add {name}")


def repository(folder):
    """With one commit on `main`. An empty `HEAD`, which marks a folder as a project elsewhere, makes way."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".git" / "HEAD").unlink(missing_ok=True)
    git(folder, "init", "-qb", "main")
    commit(folder)
    return folder.resolve()
