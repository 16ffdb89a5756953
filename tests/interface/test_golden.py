"""Whatever the latest release offered, this version offers. It may offer more."""

from pathlib import Path

from tests.interface.facts import Tour, declared


def test_every_command_flag_key_exit_code_json_field_and_request_of_the_release_is_still_there(team):
    released = set(Path(__file__).with_name("released.txt").read_text().splitlines())
    assert sorted(released - declared() - Tour(team).run()) == []
