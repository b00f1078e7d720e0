import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.programs import run

ROOT = Path(__file__).parents[3]
STATIC = "gateway/server/dashboard/static"


@pytest.mark.full
def test_the_wheel_holds_the_static_files(tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith(STATIC)}
    assert packed == {file.relative_to(ROOT).as_posix() for file in (ROOT / STATIC).rglob("*.*")}
