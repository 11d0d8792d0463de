"""Installs a requirements file and Copydesk itself into the running virtual environment. The Makefile calls this.

uv takes an eighth of pip's CPU time, but does not read pip's configuration, so this passes that on.
"""

import ast
import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path

UV_REQUIREMENT = "uv>=0.14,<0.15"
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
# In ascending order of precedence.
PIP_SECTIONS = ("global", "install", ":env:")
# For each pip option, uv's environment variable and the separator of its values. Unlike arguments, variables keep an
# index's password out of the process list.
UV_VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_INDEX", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
    "proxy": ("HTTPS_PROXY", " "),
}


def convert_pip_config(listing: str) -> dict[str, str]:
    """Return uv's environment variables for `listing`, the output of `pip config list`."""
    config = dict(line.split("=", 1) for line in listing.splitlines())
    return {
        variable: separator.join(ast.literal_eval(value).split())
        for section in PIP_SECTIONS
        for option, (variable, separator) in UV_VARIABLES.items()
        if (value := config.get(f"{section}.{option}"))
    }


def install_requirements(requirements_file: str) -> None:
    uv = Path(sys.executable).with_name("uv")
    if not uv.exists():
        subprocess.run([*PIP, "install", "--quiet", "--only-binary", ":all:", UV_REQUIREMENT], check=True)
    listing = subprocess.check_output([*PIP, "config", "list"], text=True)
    # Like pip, trust the system's certificates and search every index for a pinned version.
    defaults = {"UV_SYSTEM_CERTS": "1", "UV_INDEX_STRATEGY": "unsafe-best-match"}
    environment = defaults | convert_pip_config(listing) | dict(os.environ)
    options = ["--python", sys.executable, "--only-binary", ":all:", "--no-binary", "copydesk"]
    subprocess.run([uv, "pip", "install", *options, "-r", requirements_file, "-e", "."], env=environment, check=True)


def compile_bytecode() -> None:
    """Unlike uv's option, this leaves out pip and the tests inside numpy and scipy, which are a third of the source."""
    print("Compiling bytecode", flush=True)
    command = [sys.executable, "-W", "ignore", "-m", "compileall", "-qq", "-j0", "-x", "site-packages/(pip|.+/tests)/"]
    subprocess.run([*command, sysconfig.get_path("purelib"), "aggregator", "sources", "digest"], check=False)


if __name__ == "__main__":
    try:
        install_requirements(sys.argv[1])
    except subprocess.CalledProcessError:
        sys.exit(
            "\nCopydesk was not installed; the lines above name the cause. Either the package index cannot be reached, "
            f"or a package has no wheel for Python {platform.python_version()} on {sys.platform} {platform.machine()}. "
            "Nothing is compiled from source. docs/installing.md lists the supported systems."
        )
    compile_bytecode()
