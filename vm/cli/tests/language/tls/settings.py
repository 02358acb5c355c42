"""A context checks by default, and refuses settings and files that make no sense."""
import ssl
import tempfile


def attempt(call, *arguments, **keywords):
    try:
        print(call(*arguments, **keywords))
    except Exception as error:
        print(type(error).__name__)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
print(context.check_hostname, repr(context.verify_mode), repr(context.minimum_version))
for name, value in ("verify_mode", 0), ("options", -1), ("minimum_version", 42), ("num_tickets", 1):
    attempt(setattr, context, name, value)
attempt(delattr, context, "check_hostname")
for host in None, "", ".a.test", "a.test\0b":
    attempt(context.wrap_bio, ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname=host)
attempt(context.set_ciphers, "no-such-cipher")
for data in "", "text", b"bytes", "é", 1:
    attempt(context.load_verify_locations, cadata=data)
with tempfile.NamedTemporaryFile() as empty:
    for path in empty.name, empty.name + ".absent", 1.5:
        for load in context.load_verify_locations, context.load_cert_chain:
            attempt(load, path)
print(context.cert_store_stats(), ssl.Purpose.SERVER_AUTH.shortname)
