// Gives Pi rsup's instructions, and tells rsup which conversation is open.
import { readFileSync, writeFileSync } from "node:fs";

const beside = (name) => new URL(name, import.meta.url);

export default function (pi) {
  pi.on("session_start", (_, { sessionManager }) => {
    writeFileSync(beside(process.pid + ".json"), JSON.stringify({ id: sessionManager.getSessionId() }));
  });
  pi.on("before_agent_start", (event) => ({
    systemPrompt: event.systemPrompt + "\n\n" + readFileSync(beside("instructions.md"), "utf8"),
  }));
}
