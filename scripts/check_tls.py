"""Check Taipan's `ssl` against that of the CPython that runs this, as client and as server."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from testing.certificates import Authority

PEER = Path(__file__).resolve().parent / "testing/tls_peer.py"
Case = dict[str, Any]


def make_cases(folder: Path) -> dict[str, tuple[Case, Case]]:
    """Each case, with a part of what the client or the server must report."""
    known, unknown = Authority(folder / "known"), Authority(folder / "unknown")
    hosts = "DNS:localhost,IP:127.0.0.1,DNS:*.wild.test,DNS:a,DNS:b_c"
    revoked, client = known.issue("revoked", hosts), known.issue("client", "email:a@b.test")
    known.revoke(revoked)
    hashed, elsewhere = known.hashed_folder(), known.issue("elsewhere", "DNS:elsewhere.test")
    untrusting = {"server": known.issue("server", hosts), "host": "localhost"}
    usual = untrusting | {"cafile": known.certificate}
    expired = usual | {"server": known.issue("expired", hosts, is_expired=True)}
    mutual = usual | {"trusts_clients": known.certificate}
    by_folder = untrusting | {"capath": hashed, "checks_revocation": True}
    bare = known.issue("bare.test", "")
    works = {"is_intact": True, "protocol": "h2"}
    no_issuer = {"refused": "unable to get local issuer certificate"}

    def mismatch(kind: str, host: str, **changes: object) -> tuple[Case, Case]:
        message = f"{kind} mismatch, certificate is not valid for '{host}'."
        return usual | {"host": host} | changes, {"refused": message}

    return {
        "TLS 1.3": (usual, works | {"version": "TLSv1.3"}),
        "TLS 1.2": (usual | {"is_old": True}, works | {"version": "TLSv1.2"}),
        "asyncio": (usual | {"is_async": True}, works),
        "an address": (usual | {"host": "127.0.0.1"}, works),
        "a wildcard": (usual | {"host": "a.wild.test"}, works),
        "a name of one letter": (usual | {"host": "a"}, works),
        "a name with an underscore": (usual | {"host": "b_c"}, works),
        "a common name": (usual | {"host": "bare.test", "server": bare}, works),
        "SNI": (usual | {"host": "elsewhere.test", "by_name": elsewhere}, works),
        "a session": (usual | {"connections": 2}, works | {"is_resumed": True}),
        "an old session": (usual | {"connections": 2, "is_old": True}, {"is_resumed": True}),
        "a folder": (by_folder, works),
        "SSL_CERT_FILE": (untrusting | {"variables": {"SSL_CERT_FILE": known.certificate}}, works),
        "SSL_CERT_DIR": (untrusting | {"variables": {"SSL_CERT_DIR": f"/none:{hashed}"}}, works),
        "a client's certificate": (mutual | {"client": client}, works),
        "no client's certificate": (mutual, {"failed": True}),
        "a stranger as client": (mutual | {"client": unknown.issue("client", hosts)}, no_issuer),
        "expired": (expired, {"refused": "certificate has expired"}),
        "expired, by asyncio": (
            expired | {"is_async": True},
            {"refused": "certificate has expired"},
        ),
        "revoked": (by_folder | {"server": revoked}, {"refused": "certificate revoked"}),
        "a wrong name": mismatch("Hostname", "elsewhere.test"),
        "a name below a wildcard": mismatch("Hostname", "a.b.wild.test"),
        "a name with a last dot": mismatch("Hostname", "localhost."),
        "a wrong common name": mismatch("Hostname", "localhost", server=bare),
        "a common name beside others": mismatch("Hostname", "server"),
        "a common name that is not to count": mismatch(
            "Hostname", "bare.test", server=bare, takes_common_name=False
        ),
        "a wrong address": mismatch("IP address", "127.0.0.2"),
        "an unknown issuer": (usual | {"server": unknown.issue("server", hosts)}, no_issuer),
        "the system's store": (untrusting, no_issuer),
    }


class Peer(subprocess.Popen[str]):
    def __init__(self, interpreter: str, role: str) -> None:
        command = [interpreter, "-I", str(PEER), role]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def tell(self, case: Case) -> None:
        print(json.dumps(case, default=str), file=self.stdin, flush=True)

    def answer(self) -> Any:
        assert self.stdout
        return json.loads(self.stdout.readline())


def run(cases: list[Case], client: str, server: str) -> list[tuple[Case, Case]]:
    results = []
    with Peer(client, "client") as near, Peer(server, "server") as far:
        for case in cases:
            far.tell(case)
            near.tell(case | {"port": far.answer()})
            results.append((near.answer(), far.answer()))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taipan")
    taipan, cpython, failures = parser.parse_args().taipan, sys.executable, 0
    with tempfile.TemporaryDirectory() as folder:
        named = make_cases(Path(folder))
        cases = [case for case, _ in named.values()]
        reference = run(cases, cpython, cpython)
        for client, server in (taipan, cpython), (cpython, taipan), (taipan, taipan):
            results = run(cases, client, server)
            for (name, (_, wanted)), got, same in zip(
                named.items(), results, reference, strict=True
            ):
                if got != same or not any(wanted.items() <= end.items() for end in got):
                    failures += 1
                    print(f"{name}, from {client} to {server}:\n  {got}\nin CPython:\n  {same}")
    print(f"{len(cases)} cases in 3 directions, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
