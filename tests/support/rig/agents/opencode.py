"""OpenCode, on the OpenAI Chat Completions API."""

import json
import time
import uuid
from pathlib import Path

from tests.support.rig.model import Exchange
from tests.support.rig.script import Script

READY = r"Build.*scripted"
OPENCODE_OWN = ("<system-reminder>",)
QUESTION = {
    "question": "Which one?",
    "header": "Pick",
    "options": [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}],
}


def prepare(home: Path, project: Path, url: str) -> dict[str, str]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "scripted-model-placeholder"},
        "models": {"scripted": {"limit": {"context": 200000, "output": 8000}}},
    }
    config = {
        "model": "scripted/scripted",
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "autoupdate": False,
        "permission": {"bash": "ask"},  # by default it runs any command unasked
    }
    folder = home / ".config" / "opencode"
    folder.mkdir(parents=True)
    (folder / "opencode.json").write_text(json.dumps(config))
    return {"OPENCODE_DISABLE_MODELS_FETCH": "1"}


def answer(exchange: Exchange) -> None:
    body = exchange.body
    if "messages" not in body:
        return exchange.reply({"data": []})
    typed: list[str] = []
    results: list[str] = []
    for message in body["messages"]:
        content = message["content"]
        if message["role"] == "assistant":
            typed, results = [], []
        elif message["role"] == "tool":
            results.append(json.dumps(content))
        elif message["role"] == "user":
            texts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
            typed += [text for text in texts if not text.startswith(OPENCODE_OWN)]
    prompt = typed[-1] if typed else ""
    if not body.get("tools"):
        if "title generator" in str(body["messages"][0]["content"]):
            exchange.saw("side", prompt)
            return stream(exchange, Script(say="Work"))
        exchange.saw("compact", "")
        return stream(exchange, Script(sleep=4, say="short summary"))
    if results:
        exchange.saw("tool_result", "\n".join(results))
        if not typed:  # a queued prompt, or the one after a rejected tool call, comes with the result
            return stream(exchange, Script(say=f"tool said {results[0][:200]}"))
    exchange.saw_prompts(typed)
    return stream(exchange, Script.parse(prompt))


def stream(exchange: Exchange, script: Script) -> None:
    time.sleep(script.sleep)
    if script.fail:
        kind = "rate_limit_error" if script.fail == 429 else "invalid_request_error"
        exchange.reply({"error": {"type": kind, "message": "scripted"}}, script.fail)
        return
    key = uuid.uuid4().hex

    def send(delta: dict[str, object], finish: str | None = None, **fields: object) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        exchange.event({"id": key, "object": "chat.completion.chunk", "choices": [choice], **fields})

    exchange.start_stream()
    call = tool_call(script)
    for piece in filter(None, [script.aside]) if call else script.text():
        send({"role": "assistant", "content": piece})
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        called = {"index": 0, "id": f"call_{key}", "type": "function", "function": function}
        send({"role": "assistant", "tool_calls": [called]})
    usage = {"prompt_tokens": script.tokens, "completion_tokens": 1, "total_tokens": script.tokens + 1}
    send({}, "tool_calls" if call else "stop", usage=usage)
    exchange.event("[DONE]")


def tool_call(script: Script) -> tuple[str, dict[str, object]] | None:
    if script.run:
        return "bash", {"command": script.run, "description": "Scripted command"}
    if script.read:
        return "read", {"filePath": script.read}
    if script.ask:
        return "question", {"questions": [QUESTION]}
    return script.named_call("{}_{}")
