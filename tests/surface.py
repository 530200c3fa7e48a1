"""Describe the public surface as JSON: `python tests/surface.py > tests/released/COMMIT.json`."""

import dataclasses
import enum
import inspect
import json
import typing

import typer

import mirrorscope


def describe(app, study_app):
    """Each key is one thing that a program may rely on, and its value the ways it can be used."""
    surface = {}
    for name in mirrorscope.__all__:
        _add(surface, name, getattr(mirrorscope, name), seen=())
    root = typer.main.get_command(app)
    for name, command in {"mirrorscope": root, **root.commands}.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        hints = typing.get_type_hints(inspect.unwrap(command.callback))
        surface[f"$ {name}"] = {}
        for parameter in command.params:
            place = arguments.index(parameter) if parameter in arguments else parameter.opts[0]
            surface[f"$ {name}({place})"] = {
                "required": parameter.required,
                "default": str(_one_of(parameter.default)),
                "accepts": [*parameter.secondary_opts, *_accepted(hints[parameter.name])],
            }
    for rule in study_app.url_map.iter_rules():
        surface[f"route {rule.rule}"] = {"accepts": sorted(rule.methods)}
    return surface


def _add(surface, name, value, seen):
    surface[name] = {}
    if inspect.isclass(value) and issubclass(value, Exception):
        surface[name] = {"accepts": [base.__name__ for base in value.__mro__]}
        return
    # The types of what is returned are not exported, so only their attributes are promised.
    if inspect.isroutine(value) or (inspect.isclass(value) and not seen):
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            required = parameter.default is parameter.empty
            surface[f"{name}({parameter.name})"] = {
                "required": required,
                "default": None if required else repr(parameter.default),
                "position": None if parameter.kind is parameter.KEYWORD_ONLY else position,
            }
    if inspect.isclass(value) and value not in seen:
        for member in dir(value):
            if not member.startswith("_") or member in ("__enter__", "_repr_html_"):
                found = getattr(value, member)
                _add(surface, f"{name}.{member}", found if inspect.isroutine(found) else None, ())
        for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
            if not field.name.startswith("_"):
                surface[f"{name}.{field.name}"] = {}
                for inner in _dataclasses_in(field.type):
                    if inner.__name__ not in mirrorscope.__all__:
                        _add(surface, f"{name}.{field.name}", inner, (*seen, value))


def _one_of(default):
    """A flag that may now be repeated has the same default as before."""
    return default[0] if isinstance(default, list) and len(default) == 1 else default


def _accepted(hint):
    """A flag's choices or type, and "list" if it may be repeated."""
    if isinstance(hint, enum.EnumType):
        return [member.value for member in hint]
    if hint is str:
        return ["str", "Path"]  # Any path is text.
    if isinstance(hint, str) or not (parts := typing.get_args(hint)):
        return [] if hint is type(None) else [getattr(hint, "__name__", hint)]
    several = ["list"] * (typing.get_origin(hint) is list)
    return several + [one for part in parts for one in _accepted(part)]


def _dataclasses_in(hint):
    if dataclasses.is_dataclass(hint):
        return [hint]
    return [found for part in typing.get_args(hint) for found in _dataclasses_in(part)]


def current():
    from mirrorscope.cli.main import COMMANDS, create_app
    from mirrorscope.workflows.study import routes

    every_command = [name for names in COMMANDS.values() for name in names]
    return describe(create_app(every_command), routes.create_app(None, [], None))


if __name__ == "__main__":
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(current().items()))
    print("{\n" + ",\n".join(lines) + "\n}")
