"""Renders a result as one self-contained HTML file, with inline styles and plots and no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gateway.evals.reports import differences, text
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
    return environment.get_template("report.html.jinja").render(suite=suite, text=text, differences=differences)
