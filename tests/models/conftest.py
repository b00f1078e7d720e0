import platformdirs
import pytest

from gateway.models.loading import load_models
from tests.models.sources import DEFAULTS, write_source


@pytest.fixture(scope="session")
def default_folder():
    return platformdirs.user_cache_path("quorum") / "models"


@pytest.fixture(scope="session")
def real(default_folder):
    return load_models(**DEFAULTS, folder=default_folder, precision="fp32")


@pytest.fixture
def tiny(tmp_path):
    """Arguments for `load_models` and `export_models`: two tiny source models, and no export yet."""
    return {
        "embedding": write_source(tmp_path / "embedder", model_type="bert"),
        "nli": write_source(tmp_path / "classifier", model_type="roberta"),
        "folder": tmp_path / "models",
    }
