"""What a request's function takes, as the wire sees it."""

from inspect import signature


def flat_parameters(function):
    """By name, with each named tuple's fields in its place."""
    found = {}
    for name, parameter in signature(function).parameters.items():
        if hasattr(parameter.annotation, "_fields") and parameter.kind is parameter.KEYWORD_ONLY:
            found |= signature(parameter.annotation).parameters
        elif parameter.kind is parameter.KEYWORD_ONLY:
            found[name] = parameter
    return found
