"""Check that `taipan` alone sets up a project: a venv, pip over HTTPS, and a page served over TLS.

The pip that runs this fetches the packages first. They are then served from loopback.
"""

import argparse
import contextlib
import functools
import http.server
import re
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from testing.certificates import Authority

# MarkupSafe comes as source with an optional C extension, and Flask needs it.
SOURCE = "markupsafe==3.0.4"
WHEELS = "flask==3.1.3 requests==2.34.2 setuptools==84.2.1"
DEPENDENCIES = "blinker certifi charset-normalizer click idna itsdangerous jinja2 urllib3 werkzeug"

APP = """
import flask, platform
app = flask.Flask(__name__)

@app.get("/<name>")
def greet(name):
    return flask.render_template_string(
        "<p>{{ name }} from {{ vm }}", name=name, vm=platform.python_implementation()
    )
"""
FETCH = (
    "import requests, sys; print(requests.get(sys.argv[1], verify=sys.argv[2], timeout=60).text)"
)


def fetch_packages(index: Path) -> None:
    """Lays them out so that a listing of folders is a simple index."""
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--dest",
        str(index),
    ]
    pure = ["--only-binary=:all:", "--implementation=py", "--python-version=3.14", "--platform=any"]
    subprocess.run([*download, *pure, *WHEELS.split(), *DEPENDENCIES.split()], check=True)
    subprocess.run([*download, "--no-binary=markupsafe", SOURCE], check=True)
    for file in list(index.iterdir()):
        project = index / file.name.split("-")[0].lower().replace("_", "-")
        project.mkdir()
        file.rename(project / file.name)


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def serve_index(index: Path, identity: Path) -> Iterator[str]:
    handler = functools.partial(QuietHandler, directory=index)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(identity)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://localhost:{server.server_port}/"
        server.shutdown()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def check(taipan: Path, home: Path) -> None:
    authority = Authority(home / "authority")
    identity, trusted = authority.issue("server", "DNS:localhost"), str(authority.certificate)
    fetch_packages(home / "index")
    (home / "bin").mkdir()
    shutil.copy(taipan, home / "bin/taipan")
    (home / "app.py").write_text(APP)
    variables = {"PATH": str(home / "bin"), "HOME": str(home), "PIP_CONFIG_FILE": "/dev/null"}

    def start(line: str, *arguments: object) -> subprocess.Popen[str]:
        command = ["/bin/sh", "-ec", line, "sh", *map(str, arguments)]
        pipe, merged = subprocess.PIPE, subprocess.STDOUT
        return subprocess.Popen(
            command, cwd=home, env=variables, stdout=pipe, stderr=merged, text=True
        )

    def expect(pattern: str, line: str, *arguments: object, status: int = 0) -> None:
        process = start(line, *arguments)
        output = process.communicate()[0]
        if process.returncode != status or not re.search(pattern, output):
            sys.exit(f"`{line}` ended with {process.returncode}; wanted {pattern!r} in:\n{output}")

    active = ". .venv/bin/activate; "
    expect(r"\A\Z", "taipan -m venv .venv")
    with serve_index(home / "index", identity) as url:
        variables["PIP_INDEX_URL"] = url
        expect("CERTIFICATE_VERIFY_FAILED", active + "pip install --retries 0 flask", status=1)
        variables["SSL_CERT_FILE"] = trusted
        expect("Successfully installed .*flask-", active + "pip install flask requests")
        del variables["SSL_CERT_FILE"]
    expect(
        "No module named markupsafe._speedups", active + "python -m markupsafe._speedups", status=1
    )

    port = free_port()
    with start(
        active + 'exec flask run --port "$1" --cert "$2" --key "$2"', port, identity
    ) as flask:
        try:
            assert flask.stdout
            if not any("Running on https://" in line for line in flask.stdout):
                sys.exit("Flask did not start")
            page = f"https://localhost:{port}/a<b"
            expect("<p>a&lt;b from Taipan", active + 'python -c "$@"', FETCH, page, trusted)
        finally:
            flask.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taipan", type=Path)
    with tempfile.TemporaryDirectory() as home:
        check(parser.parse_args().taipan, Path(home))
    print("Flask was installed over HTTPS, and served a page over TLS")


if __name__ == "__main__":
    main()
