"""Held keys go on in order, and within a second whatever their holder does."""

import pytest
import trio

from rsup.supervisor.pty.input import GAP_BEFORE_SUBMIT
from tests.support.simulated import simulation


async def test_a_holder_that_never_lets_go_loses_the_keyboard(autojump_clock):
    async with simulation() as running:
        with running.keys.holding():
            await trio.sleep(100)
            assert running.keys.held  # nobody has been kept waiting
            pressed_at = trio.current_time()
            running.type("ab\r")
            await trio.sleep(100)
            assert not running.keys.held
        assert running.agent.prompts == ["ab"]
        assert all(0.5 < at - pressed_at <= 1.001 for _, at in running.agent.given)


@pytest.mark.parametrize("by_user", [True, False])
async def test_a_held_enter_keeps_its_distance_but_only_the_users_counts_as_attention(autojump_clock, by_user):
    async with simulation() as running:
        running.keys.by_user = by_user
        with running.keys.holding():
            running.type("a\r")
        with trio.move_on_after(10) as unattended:
            await running.keys.attended.wait()
        await running.wait(lambda seen: running.agent.prompts)
        [(_, typed_at), (_, entered_at)] = running.agent.given
        assert entered_at - typed_at == pytest.approx(GAP_BEFORE_SUBMIT) and unattended.cancelled_caught != by_user
