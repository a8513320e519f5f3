"""Checking a node of a config against the signature of whatever it configures."""

from collections.abc import Callable, Collection, Mapping
from inspect import Parameter
from typing import Any, Literal, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from zoo.errors import ConfigError, check_choice, suggest
from zoo.registry import parameters

_RULES = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def checked(
    function: Callable[..., Any], given: Any, key: str = "", skip: Collection[str] = (), also: Collection[str] = ()
) -> dict[str, Any]:
    """Every setting of `function` as plain data: those given, in their annotated types, and the others' defaults.

    Args:
        function: A class or function.
        given: The node.
        key: The node's place in the config, for messages.
        skip: Parameters that the caller supplies itself.
        also: The node's other valid keys, to suggest for a misspelt one.
    """
    prefix = f"{key}." if key else ""
    known = {name: parameter for name, parameter in parameters(function).items() if name not in skip}
    is_open = known.pop("**", None) is not None
    for name in as_node(given, key):
        if name not in known and not is_open:
            raise ConfigError(f"{prefix}{name} is not a setting. {suggest(name, [*known, *also], prefix)}")
    found = dict(given)
    for name, parameter in known.items():
        if name in given:
            found[name] = _typed(prefix + name, given[name], parameter.annotation)
        elif parameter.default is parameter.empty:
            raise ConfigError(f"{prefix}{name} is not set. Add {prefix}{name}=... to the command.")
        elif _is_plain(parameter.default):
            found[name] = parameter.default
    return to_jsonable_python(found)


def as_node(given: Any, key: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ConfigError(f"{key} is {given}, but holds settings of its own. Set them one by one, as {key}.NAME=...")
    return dict(given)


def _is_plain(value: Any) -> bool:
    """Whether a default is worth storing. One that JSON can't hold, such as a class, stays with the code."""
    try:
        to_jsonable_python(value)
    except (PydanticSerializationError, TypeError):
        return False
    return not callable(value)


def _typed(key: str, value: Any, annotation: Any) -> Any:
    if isinstance(annotation, str) or annotation is Parameter.empty:
        return value
    if get_origin(annotation) is Literal:
        check_choice(key, value, get_args(annotation))
    try:
        return TypeAdapter(list[annotation], config=_RULES).validate_python([value])[0]
    except ValidationError as error:
        rules = dict.fromkeys(fault["msg"].removeprefix("Input ") for fault in error.errors())
        rules = {rule: None for rule in rules if "instance of" not in rule} or rules
        raise ConfigError(f"{key}={value} is not valid: it {', or '.join(rules)}.") from None
