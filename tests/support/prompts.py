"""Text to type into a real agent."""

SCRIPTS = [
    "日本語のテキストと中文，还有 한국어 문장",
    "done ✅ 👩‍💻 🇫🇷 ⚠️ 👍🏽 naïve café",
    "น้ำที่นี่ไม่มีสี हिंदी में लिखा संदेश",
    "שלום עולם and مرحبا بالعالم 123",
]
ASKS = {"codex": "{ask}"}  # what opens a permission dialog, where running a command does not
