"""The flags that start a real agent, and settings of the user's that change its screen."""

import json
from pathlib import Path

FLAGS = {"claude": ["--permission-mode", "default"], "codex": ["--no-daemon"], "gemini": [], "opencode": []}
FLAGS |= {kind: [] for kind in ("aider", "cn", "copilot", "kilo", "kimi", "pi", "qwen", "vibe")}
FLAGS |= {"cline": ["--auto-approve", "false"]}
SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/tui.json",
}
STATUS_LINE = "printf 'main ❯ 3 files · ready\\n\\033[32m$0.12 · 41%% of limit\\033[0m'"
# The user's own settings: keys to lay over a JSON file, or lines of Codex's [tui] table.
LOOKS = {
    "status": {
        "claude": {"statusLine": {"type": "command", "command": STATUS_LINE}},
        "codex": 'status_line = ["git-branch", "context-remaining", "model-name"]\nterminal_title = ["project"]',
        "gemini": {"ui": {"hideFooter": True, "dynamicWindowTitle": False, "hideBanner": True}},
        "opencode": {"theme": "gruvbox"},
    },
    "vim": {
        "claude": {"editorMode": "vim"},
        "codex": "vim_mode_default = true",
        "gemini": {"general": {"vimMode": True}},
    },
    "other-screen": {
        "claude": {"tui": "default"},
        "codex": 'alternate_screen = "never"',
        "gemini": {"ui": {"useAlternateBuffer": True}},
    },
    "plain": {
        "claude": {"prefersReducedMotion": True, "env": {"CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1"}},
        "codex": "animations = false",
        "gemini": {"ui": {"useBackgroundColor": False, "hideWindowTitle": True}},
        "opencode": {"theme": "system"},
    },
}


def customize(home: Path, agent: str, look: str) -> None:
    path, wanted = home / SETTINGS[agent], LOOKS[look][agent]
    path.parent.mkdir(exist_ok=True)
    if isinstance(wanted, str):
        path.write_text(f"{path.read_text()}\n[tui]\n{wanted}\n")
        return
    settings = json.loads(path.read_text()) if path.exists() else {}
    for key, value in wanted.items():
        settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
    path.write_text(json.dumps(settings))
