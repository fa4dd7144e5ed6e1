"""Making one self-contained page from the templates, styles and scripts in assets/."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from asrsnap.wording import as_json_line, percent, plural, printable

# In a script element, `</script>` would end the data and `<!--` would hide its end.
_SCRIPT_SAFE = str.maketrans({"<": "\\u003c"})


def render_page(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("asrsnap.report", "assets/templates"),
        autoescape=True,
        finalize=_printable_value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"asset": _asset, "percent": percent, "plural": plural}
    environment.filters |= {"number": "{:,}".format, "script_data": _script_data}
    return environment


def _asset(path: str) -> Markup:
    """A style sheet or a script, exactly as it is in its file."""
    return Markup((files("asrsnap.report") / "assets" / path).read_text("utf-8"))


def _script_data(document: object) -> Markup:
    return Markup(as_json_line(document).translate(_SCRIPT_SAFE))


def _printable_value(value: object) -> object:
    """A page may be printed to a terminal too, and a direction override would garble it in a browser."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value
