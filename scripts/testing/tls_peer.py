"""One end of the connections of `check_tls.py`. Each line in is a case, and each line out a result.

Both ends are given the same case. The server first prints its port.
"""

import asyncio
import hashlib
import json
import os
import socket
import ssl
import sys
from collections.abc import Callable
from typing import Any

Case = dict[str, Any]
PAYLOAD = hashlib.shake_128(b"payload").digest(3 << 20)
TIMEOUT = 60


def server_context(case: Case) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=case.get("trusts_clients"))
    context.load_cert_chain(case["server"])
    context.set_alpn_protocols(["h2", "http/1.1"])
    if "trusts_clients" in case:
        context.verify_mode = ssl.CERT_REQUIRED
    if "by_name" in case:
        other = server_context({"server": case["by_name"]})
        context.sni_callback = lambda connection, *_: setattr(connection, "context", other)
    return context


def client_context(case: Case) -> ssl.SSLContext:
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ.pop("SSL_CERT_DIR", None)
    os.environ.update(case.get("variables", {}))
    context = ssl.create_default_context(cafile=case.get("cafile"), capath=case.get("capath"))
    context.set_alpn_protocols(["http/1.1", "h2"])
    context.hostname_checks_common_name = case.get("takes_common_name", True)
    if case.get("is_old"):
        context.maximum_version = ssl.TLSVersion.TLSv1_2
    if case.get("checks_revocation"):
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
    if "client" in case:
        context.load_cert_chain(case["client"])
    return context


def facts(connection: ssl.SSLSocket | ssl.SSLObject) -> Case:
    return {
        "version": connection.version(),
        "cipher": connection.cipher(),
        "protocol": connection.selected_alpn_protocol(),
        "peer": connection.getpeercert(),
        "is_resumed": connection.session_reused,
    }


def serve(case: Case) -> Case:
    context = server_context(case)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT)
        print(listener.getsockname()[1], flush=True)
        for _ in range(case.get("connections", 1)):
            with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                with connection.makefile("rb") as stream:
                    connection.sendall(stream.read(len(PAYLOAD))[::-1])
                result = facts(connection)
                connection.unwrap().close()
    return result


def connect(case: Case) -> Case:
    context, session = client_context(case), None
    for _ in range(case.get("connections", 1)):
        plain = socket.create_connection(("127.0.0.1", case["port"]), TIMEOUT)
        with context.wrap_socket(
            plain, server_hostname=case["host"], session=session
        ) as connection:
            connection.sendall(PAYLOAD)
            with connection.makefile("rb") as stream:
                is_intact = stream.read(len(PAYLOAD)) == PAYLOAD[::-1]
            result, session = facts(connection) | {"is_intact": is_intact}, connection.session
            connection.unwrap().close()
    return result


async def connect_with_asyncio(case: Case) -> Case:
    reader, writer = await asyncio.open_connection(
        "127.0.0.1", case["port"], ssl=client_context(case), server_hostname=case["host"]
    )
    result = facts(writer.get_extra_info("ssl_object"))
    writer.write(PAYLOAD)
    result["is_intact"] = await reader.read() == PAYLOAD[::-1]
    writer.close()
    await writer.wait_closed()
    return result


def connect_somehow(case: Case) -> Case:
    return asyncio.run(connect_with_asyncio(case)) if case.get("is_async") else connect(case)


def outcome(run: Callable[[Case], Case], case: Case) -> Case:
    try:
        return run(case)
    except ssl.SSLCertVerificationError as error:
        return {"refused": error.verify_message}
    except OSError:
        # Whether an alert or a reset comes first is a race.
        return {"failed": True}


if __name__ == "__main__":
    role = {"server": serve, "client": connect_somehow}[sys.argv[1]]
    for line in sys.stdin:
        print(json.dumps(outcome(role, json.loads(line))), flush=True)
