"""Whatever the latest release offered, this version offers. It may offer more.

released.txt holds the lines that the release gave. At the next one, write it again with:

    python -m tests.interface.test_golden > tests/interface/released.txt
"""

import re
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.interface.declared import declared
from tests.interface.tour import Tour
from tests.support.team import Team

RELEASED = Path(__file__).with_name("released.txt")


@pytest.mark.faults  # the tour puts a slip in the settings
def test_every_command_flag_key_exit_code_json_field_and_request_of_the_release_is_still_there(team):
    assert sorted(set(RELEASED.read_text().splitlines()) - declared() - Tour(team).run()) == []


def test_the_tour_took_the_json_of_every_command_that_has_any():
    facts = RELEASED.read_text()
    commands = re.findall(r"^flag rsup (.+) --json: switch$", facts, re.MULTILINE)
    assert commands and [each for each in commands if f"\njson {each} " not in facts] == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Team(Path(folder))) as own_team:
        print(*sorted(declared() | Tour(own_team).run()), sep="\n")
