"""Set-ups that people really use: settings, flags and windows that change an agent's screen or keys."""

import json
import os
import tomllib
from typing import NamedTuple

import tomli_w

from rsup.config.schema import overlay
from tests.support.agent_settings import SETTINGS, STATUS_LINE


class Setup(NamedTuple):
    settings: dict | None = None  # laid over the agent's main file of settings
    files: dict | None = None  # other files in its home
    env: dict | None = None
    arguments: tuple = ()
    size: tuple = (30, 100)


def start(team, kind, setup, route="typed", state="idle"):
    team.configure(f'[delivery]\nroute = "{route}"\npause_after_esc = 0')
    sandbox = team.sandbox(kind)
    env = setup.env or {}
    sandbox.env |= env | {"PATH": os.pathsep.join(filter(None, [sandbox.env["PATH"], env.get("PATH")]))}
    for name, content in ({SETTINGS[kind]: setup.settings or {}} | (setup.files or {})).items():
        write(sandbox.home / name, content)
    rows, cols = setup.size
    return team.start_real(kind, arguments=setup.arguments, sandbox=sandbox, state=state, rows=rows, cols=cols)


def write(path, content):
    loads, dumps = (tomllib.loads, tomli_w.dumps) if path.suffix == ".toml" else (json.loads, json.dumps)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dumps(overlay(loads(path.read_text()), content) if path.exists() else content))


def claude_keys(bindings):
    return {".claude/keybindings.json": {"bindings": [{"context": "Chat", "bindings": bindings}]}}


def gemini_keys(*pairs):
    return {".gemini/keybindings.json": [{"command": command, "key": key} for command, key in pairs]}


NO_TITLE = {"CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1"}  # which ends its status reports too
CLAUDE_STATUS = {"statusLine": {"type": "command", "command": STATUS_LINE}}
LOW, NARROW = (8, 80), (24, 40)
NO_COLOUR = {"NO_COLOR": "1"}

CLAUDE = {
    "vim": Setup({"editorMode": "vim"}),
    "keys": Setup(
        files=claude_keys(
            {"enter": "chat:newline", "meta+enter": "chat:submit", "escape": None, "ctrl+q": "chat:cancel"}
            | {"ctrl+u": "chat:stash"}
        )
    ),
    "no-title": Setup(env=NO_TITLE),
    "no-title-or-hints": Setup(
        CLAUDE_STATUS | {"editorMode": "vim", "showTurnDuration": False, "prefersReducedMotion": True}, env=NO_TITLE
    ),
    "screen-reader": Setup(arguments=("--ax-screen-reader",)),
    "low": Setup(size=LOW),
    "no-colour": Setup(env=NO_COLOUR | {"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"}),
    "own-cursor": Setup(env={"CLAUDE_CODE_ACCESSIBILITY": "1", "CLAUDE_CODE_DISABLE_MOUSE": "1"}),
    "main-screen": Setup(
        CLAUDE_STATUS | {"tui": "default", "theme": "light-ansi", "companyAnnouncements": ["Be kind"]},
        arguments=("--verbose", "--name", "shop"),
        size=NARROW,
    ),
    "focus-and-plan": Setup(
        {"viewMode": "focus", "outputStyle": "Explanatory", "spinnerTipsEnabled": False, "disableAllHooks": True}
        | {"spinnerVerbs": {"mode": "replace", "verbs": ["On it now"]}, "terminalProgressBarEnabled": False},
        arguments=("--permission-mode", "plan"),
    ),
    "no-history": Setup(env={"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"}, arguments=("--safe-mode",)),
}
CODEX_KEYS = {
    "composer": {"submit": "ctrl-j"},
    "editor": {"insert_newline": ["enter"], "kill_line_start": []},
    "chat": {"interrupt_turn": "f9"},
}
CODEX = {
    "vim": Setup({"tui": {"vim_mode_default": True}}),
    "keys": Setup({"tui": {"keymap": CODEX_KEYS}}),
    "bare": Setup(
        {"tui": {"terminal_title": [], "status_line": [], "animations": False, "show_tooltips": False}}
        | {"disable_paste_burst": True, "history": {"persistence": "none"}}
    ),
    "low": Setup(size=LOW),
    "no-colour": Setup(env=NO_COLOUR),
    "main-screen": Setup(
        {"tui": {"raw_output_mode": True, "status_line": ["git-branch", "context-remaining"], "theme": "github"}},
        arguments=("--no-alt-screen",),
        size=NARROW,
    ),
}
HIDDEN = ("hideBanner", "hideTips", "hideFooter", "hideContextSummary", "hideWindowTitle")
GEMINI = {
    "vim": Setup({"general": {"vimMode": True}}),
    "keys": Setup(
        files=gemini_keys(
            ("-input.submit", "enter"),
            ("-input.newline", "ctrl+enter"),
            ("input.newline", "enter"),
            ("input.submit", "ctrl+enter"),
            ("-edit.deleteLeftAll", "ctrl+u"),
        )
    ),
    "no-banner": Setup({"ui": {"hideBanner": True, "hideTips": True}}),
    "bare": Setup({"ui": dict.fromkeys(HIDDEN, True) | {"showShortcutsHint": False, "showSpinner": False}}),
    "screen-reader": Setup(arguments=("--screen-reader",)),
    "screen-reader-yolo": Setup(arguments=("--screen-reader", "--yolo")),
    "low": Setup(size=LOW),
    "no-colour": Setup({"ui": {"showStatusInTitle": True, "loadingPhrases": "all"}}, env=NO_COLOUR, size=NARROW),
    "other-screen": Setup(
        {"ui": {"useAlternateBuffer": True, "useBackgroundColor": False, "dynamicWindowTitle": False}}
        | {"experimental": {"modelSteering": True}},
        arguments=("--approval-mode", "plan"),
    ),
    "terminal-buffer": Setup(
        {"ui": {"terminalBuffer": True, "escapePastedAtSymbols": True, "showModelInfoInChat": True}},
        arguments=("--approval-mode", "auto_edit"),
    ),
}
OPENCODE_KEYS = {
    "input_submit": "ctrl+s",
    "input_newline": "return",
    "session_interrupt": "f9",
    "input_delete_to_line_start": "none",
    "messages_half_page_up": "ctrl+u",
}
OPENCODE = {
    "keys": Setup({"keybinds": OPENCODE_KEYS}),
    "bare": Setup(
        {"theme": "system", "mouse": False},
        files={".local/state/opencode/kv.json": {"animations_enabled": False, "tips_hidden": True}},
        env=NO_COLOUR | {"OPENCODE_DISABLE_TERMINAL_TITLE": "1"},
        size=NARROW,
    ),
    "sidebar-and-plan": Setup(
        {"theme": "gruvbox"},
        files={".local/state/opencode/kv.json": {"timestamps": "show", "scrollbar_visible": True}},
        arguments=("--agent", "plan"),
        size=(40, 180),
    ),
    "low": Setup(size=(14, 80)),
}
SETUPS = {"claude": CLAUDE, "codex": CODEX, "gemini": GEMINI, "opencode": OPENCODE}
