"""Builds the Dockerfile with buildah, and runs the image as a cluster would, but with no network at all.

The base is a Debian with Python, bootstrapped here, so that the test needs no image registry.
"""

import json
import os
import sys

import pytest

from tests.deploy.files import CHART, ROOT
from tests.support.programs import run

pytestmark = pytest.mark.full

PASSED_TO_THE_BUILD = ("HF_", "PIP_CERT", "PIP_INDEX", "PIP_DEFAULT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
INSIDE = """
set -eu
test "$(id -u)" = 65532
if touch /var/tmp/writable 2>/dev/null; then exit 1; fi
test "$(grep -c : /proc/net/dev)" = 1
python3 -c 'import importlib.util as u; assert not u.find_spec("torch") and u.find_spec("opentelemetry.sdk")'
echo "models: {dir: /tmp/mine}" > /tmp/mine.yaml
python3 -c 'import os, pathlib, gateway.settings.loading as l
assert str(l.load_settings(pathlib.Path("/tmp/mine.yaml"), os.environ, {}).models.dir) == "/tmp/mine"'
for workers in 1 2; do
  QUORUM_WORKERS=$workers "$@" &
  for _ in $(seq 120); do python3 -c "$SMOKE_TEST" 2>/dev/null && break; kill -0 $!; sleep 1; done
  kill $!
  wait $!
done
"""


@pytest.fixture
def buildah(tmp_path):
    if sys.platform != "linux" or os.getuid():
        assert not os.environ.get("CI"), "CI skips nothing: run it as root, on Linux"
        pytest.skip("building the image needs root on Linux")
    storage = ["--root", tmp_path / "images", "--runroot", tmp_path / "run", "--storage-driver", "vfs"]
    yield lambda *arguments: run("buildah", *storage, *arguments, env=os.environ | {"BUILDAH_ISOLATION": "chroot"})
    run("rm", "-rf", tmp_path / "images")


def test_the_image_serves_offline_read_only_and_not_as_root(buildah, tmp_path):
    base = buildah("from", "scratch").strip()
    trust = "--customize-hook=upload /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt"
    run("mmdebstrap", "--variant=minbase", "--include=python3-venv", trust, "bookworm", buildah("mount", base).strip())
    buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", base)
    for name, value in os.environ.items():
        if name.startswith(PASSED_TO_THE_BUILD):
            buildah("config", "--env", f"{name}={value}", base)
    buildah("commit", "--rm", base, "localhost/base")
    buildah("build", "--build-arg", "BASE=localhost/base", "--pull-never", "--tag", "localhost/quorum", ROOT)

    config = json.loads(buildah("inspect", "--type", "image", "localhost/quorum"))["OCIv1"]["config"]
    root = buildah("mount", buildah("from", "--pull-never", "localhost/quorum").strip()).strip()
    environ = dict(entry.split("=", 1) for entry in config["Env"])
    environ |= {"GATEWAY_URL": "http://[::1]:8400", "SMOKE_TEST": (CHART / "files/smoke_test.py").read_text()}
    user, group = config["User"].split(":")
    printed = run(
        *("bwrap", "--ro-bind", root, "/", "--dev", "/dev", "--proc", "/proc", "--perms", "1777", "--tmpfs", "/tmp"),
        *("--perms", "1777", "--tmpfs", "/data"),
        *("--unshare-net", "--unshare-pid", "--die-with-parent", "--cap-add", "ALL", "--chdir", "/", "--clearenv"),
        *(part for name, value in environ.items() for part in ("--setenv", name, value)),
        *("setpriv", "--reuid", user, "--regid", group, "--clear-groups", "--inh-caps=-all", "--no-new-privs"),
        *("bash", "-c", INSIDE, "bash", *config["Entrypoint"], *config["Cmd"]),
    )
    passed = {"health": "ok", "agreeing answers": "pass", "conflicting answers": "block"}
    assert list(map(json.loads, printed.splitlines())) == [passed, passed]
