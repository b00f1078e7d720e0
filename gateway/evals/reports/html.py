"""One HTML file that needs nothing else: its styles and plots are inline, and it has no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gateway.evals.reports import text
from gateway.evals.results import SuiteResult


def render(suite: SuiteResult) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: text.visible(value) if isinstance(value, str) and type(value) is not Markup else value,
    )
    return environment.get_template("report.html.jinja").render(suite=suite, text=text)
