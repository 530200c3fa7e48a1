"""Fill HTML templates. Every value is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mirrorscope.report import numbers


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mirrorscope.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=numbers.percent, p_value=numbers.p_value, counted=numbers.counted
    )
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
