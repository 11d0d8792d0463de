import os
import shutil
import subprocess
import sys

from scripts.install import PIP, convert_pip_config
from tests.support.databases import ROOT


def test_pip_mirror_settings_reach_uv_with_pip_precedence(tmp_path):
    config_file = tmp_path / "pip.conf"
    config_file.write_text(
        "[global]\nindex-url = https://overridden.example/simple\ntrusted-host = overridden.example\n"
        "find-links =\n  /first\n  /second\n[install]\nindex-url = https://user:a=b@mirror.example/simple\n"
    )
    environment = {"PIP_CONFIG_FILE": str(config_file), "PIP_TRUSTED_HOST": "mirror.example"}
    variables = convert_pip_config(subprocess.check_output([*PIP, "config", "list"], env=environment, text=True))
    assert variables["UV_DEFAULT_INDEX"] == "https://user:a=b@mirror.example/simple"
    assert variables["UV_FIND_LINKS"] == "/first,/second"
    assert variables["UV_INSECURE_HOST"] == "mirror.example"


def test_make_refuses_an_older_python_before_creating_anything(tmp_path):
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".python-version").write_text("3.99\n")
    command = ["make", "install", f"PYTHON={sys.executable}"]
    result = subprocess.run(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert result.returncode == 2
    assert f"Copydesk needs Python 3.99, but {sys.executable} is Python 3." in result.stderr
    assert not (tmp_path / ".venv").exists()
