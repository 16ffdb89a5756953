from tests.messages.office import office  # noqa: F401
