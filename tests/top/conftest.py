from tests.support.office import office  # noqa: F401
