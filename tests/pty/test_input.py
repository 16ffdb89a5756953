"""Held keys go on in order, and within a second whatever their holder does."""

import trio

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
