"""The user's command line is read, and added to, without a word of it changing."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsup.config import profile as profiles
from rsup.supervisor.launch.arguments import (
    has_first_prompt,
    is_bypassed,
    is_conversation,
    parse,
    split_program,
    with_flags,
    without_first_turn,
)

CLAUDE = profiles.load("claude")
WORDS = ["-c", "-r", "--resume=1", "--add-dir", "--model", "-mx", "--", "-", "", "mcp", "- a list", "--x y", "é\n"]


def read(line, kind="claude"):
    launch = profiles.load(kind).launch
    return launch, list(parse(launch, shlex.split(line)))


@pytest.mark.parametrize(
    ("program", "own"),
    [
        ("claude", "--model claude"),
        ("/opt/bin/claude", "claude"),
        ("npx -y @anthropic-ai/claude-code@latest", "-c"),
        ("env A=1 claude", "hello"),
        ("docker exec claude claude", "-c"),
        ("my-wrapper", "--model opus"),
    ],
)
def test_the_agents_own_words_are_told_from_those_that_start_it(program, own):
    assert split_program(CLAUDE, f"{program} {own}".split()) == (program.split(), own.split())


def test_a_script_that_an_interpreter_runs_is_part_of_the_program():
    assert split_program(CLAUDE, ["sh", __file__, "-c"]) == (["sh", __file__], ["-c"])


def test_flags_are_known_by_their_main_names_with_their_values():
    _, arguments = read("-c go -r=7 -r7 --model opus --add-dir a b --new --x= -- --model")
    assert [argument[1:] for argument in arguments] == [
        ("--continue", None),
        (None, None),
        ("--resume", "7"),
        ("--resume", "7"),
        ("--model", "opus"),
        ("--add-dir", "b"),
        ("--new", None),
        ("--x", ""),
        ("--", None),
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=8))
def test_added_flags_leave_the_users_words_and_their_meaning_alone(words):
    arguments = list(parse(CLAUDE.launch, words))
    ours = ["--add-dir=ours", "--plugin-dir=ours"]
    added = with_flags(arguments, [tuple(word.split("=")) for word in ours])
    assert [word for word in added if word not in ours] == words
    again = list(parse(CLAUDE.launch, added))
    assert [argument for argument in again if argument.value != "ours"] == arguments
    assert len(again) == len(arguments) + 2


def test_an_added_flag_follows_the_users_last_use_and_is_not_repeated():
    _, arguments = read("-c a=1 resume --no-daemon -c b=2 --last", "codex")
    added = with_flags(arguments, [("--no-daemon", None), ("--config", "c=3"), ("--new", "x")])
    assert " ".join(added) == "--new=x -c a=1 resume --no-daemon -c b=2 --config=c=3 --last"


@pytest.mark.parametrize("line", ["mcp list", "--model opus doctor", "hello -h", "--verbose update"])
def test_subcommands_and_help_are_bypassed(line):
    assert is_bypassed(*read(line))


@pytest.mark.parametrize("line", ["", "'update the docs'", "--name doctor", "-- --help", "fix mcp"])
def test_a_prompt_or_value_is_no_subcommand(line):
    assert not is_bypassed(*read(line))


@pytest.mark.parametrize(
    ("kind", "line", "kept"),
    [
        ("claude", "-c --model opus 'first prompt'", "--model opus"),
        ("claude", "--resume 7 --fork-session --verbose -- -first", "--verbose"),
        ("codex", "resume --last -i a.png b.png -p work", "-p work"),
        ("gemini", "-y -i first -r latest", "-y"),
        ("opencode", "folder --prompt first -s 7", "folder"),
    ],
)
def test_resume_drops_the_first_prompt_and_the_choice_of_conversation(kind, line, kept):
    assert with_flags(without_first_turn(*read(line, kind)), []) == kept.split()


@pytest.mark.parametrize(
    ("kind", "conversations", "others"),
    [
        ("claude", ["", "-c", "'use -p'", "--model mcp", "attach 1"], ["-v", "mcp list", "-p hi", "attach --help"]),
        ("codex", ["-p work", "resume", "--remote URL"], ["-V", "exec hi", "login"]),
        ("gemini", ["-i hi"], ["--version", "-p hi"]),
        ("opencode", ["--prompt hi", "attach URL"], ["run hi", "serve"]),
        ("aider", ["a.py", "--test-cmd make --auto-lint"], ["-m hi", "--msg hi", "--commit", "--lint", "--models x"]),
        ("cline", ["", "-i hi", "-p -m small", "--id 7"], ["hi", "-p hi", "--json", "history"]),
        ("cn", ["hi", "--prompt hi", "ls"], ["-p hi", "ls --json", "review"]),
        ("copilot", ["-i hi", "--resume"], ["-p hi", "sessions", "config"]),
        ("kilo", ["--prompt hi", "--worktree fix", "attach URL"], ["run hi", "worktree list", "help"]),
        ("kimi", ["-S", "--plan"], ["-p hi", "export"]),
        ("pi", ["hi", "--mode text"], ["-p hi", "--mode json hi", "--mode rpc", "list"]),
        ("qwen", ["", "-i hi", "-r 7", "--fallback-model a b"], ["hi", "-y hi", "-p hi", "sessions"]),
        ("vibe", ["hi", "--resume"], ["-p", "--prompt-file f", "--setup"]),
    ],
)
def test_which_command_lines_are_conversations(kind, conversations, others):
    profile = profiles.load(kind)
    found = [line for line in conversations + others if is_conversation(profile, [kind, *shlex.split(line)])]
    assert found == conversations


@pytest.mark.parametrize(
    ("line", "prompted"),
    [
        *((line, True) for line in ("claude hi", "claude -c -- hi", "codex resume ID hi", "gemini -i hi")),
        *((line, True) for line in ("opencode --prompt=hi", "npx @openai/codex hi")),
        *((line, False) for line in ("claude --model opus", "claude -r ID", "codex resume ID", "opencode folder")),
    ],
)
def test_a_first_prompt_is_told_from_other_arguments(line, prompted):
    kind = next(kind for kind in ("claude", "codex", "gemini", "opencode") if kind in line)
    assert has_first_prompt(profiles.load(kind), line.split()) == prompted
