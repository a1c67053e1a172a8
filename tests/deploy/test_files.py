"""All that can be checked of deploy/ with no container engine. .ci/install-tools installs the programs."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.request import urlopen

import kubernetes_validate
import yaml
from prometheus_client.parser import text_string_to_metric_families

from stream_app.cli.main import COMMANDS
from stream_app.embedded.processes import Child
from stream_app.settings import environment_for, load_settings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
KUBERNETES = "1.33"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def instructions(name):
    return re.findall(rf"^{name} (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)


def manifests():
    kustomization = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())
    files = [DEPLOY / "kubernetes" / name for name in kustomization["resources"]]
    return [manifest for file in files for manifest in yaml.safe_load_all(file.read_text())]


def pods():
    return [manifest["spec"]["template"] for manifest in manifests() if manifest["kind"] == "Deployment"]


def alerts():
    return yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]


def grafana_queries():
    panels = json.loads((DEPLOY / "grafana/pundit.json").read_text())["panels"]
    return [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]


def test_the_images_commands_install_and_start_a_worker(make_service, tmp_path):
    source, prefix = tmp_path / "src", tmp_path / "opt"
    source.mkdir()
    allowed = re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    copied = [name for line in instructions("COPY") if "--from" not in line for name in line.split()[:-1]]
    assert copied == allowed
    run("cp", "-r", *copied, source, cwd=ROOT)
    (install,) = instructions("RUN")
    run("sh", "-c", install.replace("/opt/pundit", str(prefix)), cwd=source)
    shutil.rmtree(source)

    service = make_service(ranking={"min_ratings": 1}).send({"item": "a", "rating": 5})
    environment = environment_for(service.settings) | {
        "PATH": str(prefix / "bin"),
        "PUNDIT_HTTP__PORT": str(service.settings.http.port),  # as the health check reads it
    }
    command = json.loads(instructions("ENTRYPOINT")[0]) + json.loads(instructions("CMD")[0])
    health_check = json.loads(instructions("HEALTHCHECK")[0].partition(" CMD ")[2])
    assert subprocess.run(health_check, env=environment, capture_output=True).returncode == 1

    source.mkdir()
    service.workers.append(worker := Child(command, tmp_path / "image.log", env=environment, cwd=source))
    assert service.settle().snapshot()["top"][0]["item"] == "a"
    run(*health_check, env=environment)
    assert urlopen(f"{service.url}/static/main.js").status == 200
    assert worker.stop() == 0
    assert list(source.iterdir()) == []  # its file system may be read-only
    assert instructions("USER") == ["10001:10001"]


def test_compose_is_valid_and_publishes_on_loopback_only(monkeypatch):
    services = json.loads(run("docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format=json"))["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    mounts = [volume for each in services.values() for volume in each.get("volumes", []) if volume["type"] == "bind"]
    assert {Path(mount["source"]).exists() for mount in mounts} == {True}
    scraped = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"][0]
    assert {services[name]["command"][0] for name in scraped["dns_sd_configs"][0]["names"]} <= COMMANDS.keys()

    for variable, value in services["worker"]["environment"].items():
        monkeypatch.setenv(variable, value)
    brokers = load_settings(DEPLOY / "pundit.toml").kafka.brokers
    assert f"INSIDE://{brokers}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]


def test_the_manifests_are_valid_and_each_selects_one_kind_of_pod():
    assert [manifest["kind"] for manifest in manifests()].count("Deployment") == 2
    for manifest in manifests():
        kubernetes_validate.validate(manifest, KUBERNETES, strict=True)
        selector = manifest["spec"]["selector"]
        assert [pod["metadata"]["labels"] for pod in pods()].count(selector.get("matchLabels", selector)) == 1
    port = load_settings(DEPLOY / "kubernetes/pundit.toml").http.port
    assert {pod["spec"]["containers"][0]["ports"][0]["containerPort"] for pod in pods()} == {port}


def test_the_probes_answer_without_the_token(make_service):
    service = make_service(http={"token": "s3cret"}).start()
    service.wait_until(lambda: all(worker.problem is None for worker in service.reader.status().workers))
    for pod in pods():
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert urlopen(service.url + pod["spec"]["containers"][0][probe]["httpGet"]["path"]).status == 200


def test_alerts_fire_on_their_faults_and_are_documented():
    run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    cases = Path(__file__).with_name("alerts_test.yml")
    run("promtool", "test", "rules", cases)
    names = [alert["alert"] for alert in alerts()]
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == set(names)
    assert re.findall(r"^\| `(Pundit\w+)`", (ROOT / "docs/monitoring.md").read_text(), re.MULTILINE) == names


def test_grafanas_queries_parse(tmp_path):
    rules = [{"record": f"panel{number}", "expr": query} for number, query in enumerate(grafana_queries())]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "grafana", "rules": rules}]}))
    assert f"{len(rules)} rules found" in run("promtool", "check", "rules", tmp_path / "rules.yml")


def test_a_worker_reports_every_metric_that_is_queried(service):
    text = urlopen(f"{service.url}/metrics").read().decode()
    run("promtool", "check", "metrics", input=text)
    reported = {sample.name for family in text_string_to_metric_families(text) for sample in family.samples}
    queries = " ".join([*grafana_queries(), *(alert["expr"] for alert in alerts())])
    queried = set(re.findall(r"\b(?:pundit|process)_\w+", queries)) - {"pundit_namespace"}
    assert len(queried) > 10
    assert queried <= reported
