"""The package as a user installs it, outside the checkout."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import trustme

from deploy.kafka.launcher import ApacheKafka
from stream_app.settings import environment_for
from tests.harness.logins import serving
from tests.harness.service import Service

ROOT = Path(__file__).parents[2]
FROM_GIT = f"git+file://{ROOT}"
OLDEST, NEWEST = map(int, re.search(r"need Python 3\.(\d+) to 3\.(\d+)", (ROOT / "README.md").read_text()).groups())


def install(python, package, folder):
    """Returns the path of the command."""
    subprocess.check_call([python, "-m", "venv", folder / "venv"])
    subprocess.check_call([folder / "venv/bin/pip", "install", "-q", "--no-compile", package])
    return folder / "venv/bin/pundit"


def assert_the_demo_runs(pundit, folder):
    board = json.loads(subprocess.check_output([pundit, "demo", "--json"], cwd=folder))
    assert (len(board["top"]), board["ratings"] > 19_000) == (10, True)


def test_the_demo_runs_from_a_wheel(tmp_path):
    subprocess.check_call([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, FROM_GIT])
    (wheel,) = tmp_path.glob("*.whl")
    assert_the_demo_runs(install(sys.executable, wheel, tmp_path), tmp_path)


def test_pip_and_make_take_the_pythons_that_the_readme_names():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">=3.{OLDEST},<3.{NEWEST + 1}"
    check = f'(3, {OLDEST}) <= sys.version_info < (3, {NEWEST + 1}) else "Python 3.{OLDEST} to 3.{NEWEST} is needed'
    assert check in (ROOT / "Makefile").read_text()


def test_from_git_on_the_newest_python(tmp_path, redis_url):
    """One test, so that the dependencies are compiled once."""
    pundit = install(f"python3.{NEWEST}", FROM_GIT, tmp_path)
    assert_the_demo_runs(pundit, tmp_path)
    assert_an_authority_without_key_usage_is_named_and_mended(pundit, tmp_path, redis_url)


def assert_an_authority_without_key_usage_is_named_and_mended(pundit, folder, redis_url):
    def run(command):
        environment = environment_for(service.settings)
        return subprocess.run([pundit, command], env=environment, capture_output=True, text=True, timeout=60)

    # As in most guides to TLS for Kafka
    usual = "openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj '/CN=THE SAME NAME'"
    subprocess.run(shlex.split(usual), cwd=folder, check=True, capture_output=True)
    authority = trustme.CA.from_pem((folder / "ca.pem").read_bytes(), (folder / "ca.key").read_bytes())
    with ApacheKafka(folder, ["SSL"], serving(authority.issue_cert("127.0.0.1"), folder)) as broker:
        tls = {"security_protocol": "SSL", "ssl_ca_file": str(folder / "ca.pem")}
        kafka = tls | {"brokers": f"127.0.0.1:{broker.ports['SSL']}"}
        with Service(folder, broker.brokers, redis_url, kafka=kafka) as service:
            service.send({"item": "A", "rating": 5})
            for result in run("worker"), run("check"):
                assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
                assert "CA cert does not include key usage extension. Python 3.13 and later" in result.stderr

            remedy = re.search(r"```sh\n(openssl .*?)```", (ROOT / "docs/kafka.md").read_text(), re.DOTALL)[1]
            subprocess.check_call(remedy, shell=True, cwd=folder)
            assert run("check").returncode == 0
