import subprocess
from pathlib import Path

import pytest

RELEASE = "271a7dd"


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder with the latest release's package, from the repository's history."""
    folder = tmp_path_factory.mktemp("release")
    argv = ["git", "archive", "--prefix=rsup/", RELEASE, "supervisor", "vt", "config"]
    archive = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs commit {RELEASE} in the history: git fetch --unshallow")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    (folder / "rsup" / "__init__.py").touch()  # or the installed package would fill its gaps
    return folder
