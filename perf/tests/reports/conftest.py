"""Opens the page of a profile in headless Chromium. TAIPAN and CHROMIUM name the two programs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
expect.set_options(timeout=10_000)


@pytest.fixture(scope="session")
def taipan():
    return str(Path(os.environ.get("TAIPAN", ROOT / "target/release/taipan")).resolve())


@pytest.fixture(scope="session")
def make_page(taipan, tmp_path_factory):
    """Takes the arguments of `taipan profile`, and returns the page's URL."""

    def make(*arguments):
        path = tmp_path_factory.mktemp("page") / "page.html"
        command = [taipan, "-B", "profile", "--html", path, *arguments]
        subprocess.run(command, cwd=HERE / "app", check=True, capture_output=True, timeout=120)
        return path.as_uri()

    return make


@pytest.fixture(scope="session")
def url(make_page):
    return make_page("main.py")


@pytest.fixture(scope="session")
def peer():
    return sys.executable


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "put chromium on PATH, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A test fails if the page's scripts do."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    errors = []
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert not errors
