"""Makes authorities and certificates for tests, with the `openssl` command."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

SETTINGS = """
[ca]
default_ca = own
[own]
database = index
serial = serial
new_certs_dir = .
default_md = sha256
default_crl_days = 2
policy = names
unique_subject = no
copy_extensions = copy
[names]
commonName = supplied
[req]
distinguished_name = names
[authority]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign, cRLSign
subjectKeyIdentifier = hash
[leaf]
authorityKeyIdentifier = keyid
"""
NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
IN_THE_PAST = ["-startdate", "20200101000000Z", "-enddate", "20200102000000Z"]


@dataclass
class Authority:
    """Its files are in a folder of its own."""

    folder: Path

    def __post_init__(self) -> None:
        self.folder.mkdir()
        (self.folder / "settings").write_text(SETTINGS)
        (self.folder / "index").touch()
        (self.folder / "serial").write_text("01\n")
        subject = ["-subj", f"/CN={self.folder.name}", "-extensions", "authority"]
        self.run("req", "-x509", *NEW_KEY, *subject, "-keyout", "key", "-out", self.certificate)

    @property
    def certificate(self) -> Path:
        return self.folder / "authority.pem"

    def run(self, command: str, *arguments: str | Path) -> None:
        signer = ["-batch", "-cert", self.certificate, "-keyfile", "key"] if command == "ca" else []
        line = ["openssl", command, "-config", "settings", *signer, *arguments]
        subprocess.run(list(map(str, line)), cwd=self.folder, check=True, capture_output=True)

    def issue(self, name: str, hosts: str, is_expired: bool = False) -> Path:
        """Returns a file with a certificate and its key. `hosts` is such as `DNS:localhost`."""
        extension = ["-addext", f"subjectAltName={hosts}"] if hosts else []
        request = ["-subj", f"/CN={name}", *extension, "-out", "request"]
        self.run("req", "-new", *NEW_KEY, *request, "-keyout", "leaf_key")
        dates = IN_THE_PAST if is_expired else ["-days", "2"]
        self.run("ca", "-in", "request", "-extensions", "leaf", "-notext", *dates, "-out", "leaf")
        both = self.folder / f"{name}.pem"
        both.write_text("".join((self.folder / part).read_text() for part in ("leaf", "leaf_key")))
        return both

    def revoke(self, certificate: Path) -> None:
        self.run("ca", "-revoke", certificate)

    def hashed_folder(self) -> Path:
        """Returns a folder for `capath`, with the authority and its list of revocations."""
        hashed = self.folder / "hashed"
        hashed.mkdir()
        (hashed / "authority.pem").write_text(self.certificate.read_text())
        self.run("ca", "-gencrl", "-out", hashed / "revoked.pem")
        subprocess.run(["openssl", "rehash", hashed], check=True)
        return hashed
