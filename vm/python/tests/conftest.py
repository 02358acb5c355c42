"""What a test can run on: a VM in this process, and one in a worker."""

from collections.abc import Callable, Iterator
from typing import Any

import pytest

import taipan


@pytest.fixture(scope="session")
def pool() -> Iterator[taipan.Pool]:
    with taipan.Pool(preload=["asyncio"]) as pool:
        yield pool


@pytest.fixture(params=["local", "isolated"])
def new_vm(request: pytest.FixtureRequest) -> Callable[..., Any]:
    return taipan.Vm if request.param == "local" else request.getfixturevalue("pool").vm
