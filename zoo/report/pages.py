"""HTML pages that hold everything they show, so that they open offline and can be sent as one file."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from zoo.report.tables import plain


def page(template: str, has_plots: bool = True, **values: Any) -> str:
    """Fill a template of `web/`. Every value is escaped."""
    from plotly.offline import get_plotlyjs

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("web")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plain"] = plain
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(plotly=Markup(get_plotlyjs() if has_plots else ""), **values)
