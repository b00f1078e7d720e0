"""Opens the models that the settings name."""

from dataclasses import replace

from gateway.models.cpus import usable_cpus
from gateway.models.interfaces import Models
from gateway.settings.schema import Settings


def open_models(settings: Settings, *, workers: int = 1) -> Models:
    """`workers` is how many processes share the CPUs."""
    from gateway.models.loading import load_models

    chosen = settings.models
    models = load_models(
        **chosen.names,
        folder=chosen.dir,
        precision=chosen.precision,
        threads=chosen.threads or max(1, usable_cpus() // workers),
        device=chosen.device,
    )
    return replace(models, multilingual=chosen.multilingual)
