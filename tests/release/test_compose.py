"""The Compose file's defaults, as far as they show without Docker."""

import re
import stat
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "docker-compose.yml").read_text()


def test_qdrant_wants_a_key_and_answers_no_other_origin():
    services = yaml.safe_load(TEXT)["services"]
    qdrant = services["qdrant"]["environment"]
    assert qdrant["QDRANT__SERVICE__API_KEY"] != qdrant["QDRANT__SERVICE__READ_ONLY_API_KEY"]
    assert (
        qdrant["QDRANT__SERVICE__API_KEY"]
        == services["worker"]["environment"]["FRESHDEX_QDRANT_API_KEY"]
    )
    assert (qdrant["QDRANT__SERVICE__ENABLE_CORS"], qdrant["QDRANT__TELEMETRY_DISABLED"]) == (
        "false",
        "true",
    )
    assert all(
        port.startswith("127.0.0.1:")
        for each in services.values()
        for port in each.get("ports", ())
    )


@pytest.mark.parametrize("own", [b"POSTGRES_PASSWORD=mine", b"POSTGRES_PASSWORD=mine\r\n"])
def test_every_secret_is_required_and_is_made_once(tmp_path, own):
    uses = set(re.findall(r"\$\{(\w*(?:PASSWORD|KEY))(:?.)", TEXT))
    assert {operator for _, operator in uses} == {":?"}
    (env := tmp_path / ".env").write_bytes(own)

    def made():
        subprocess.run([ROOT / "ops" / "compose-secrets.sh"], cwd=tmp_path, check=True)
        return dict(line.split("=") for line in env.read_text().splitlines())

    first = made()
    assert first.keys() == {name for name, _ in uses}
    assert (first["POSTGRES_PASSWORD"], len(set(first.values())), made()) == ("mine", 3, first)
    assert stat.S_IMODE(env.stat().st_mode) == 0o600
