"""Input that is valid but unusual."""
import configparser, ipaddress, json, netrc, plistlib, stringprep, subprocess, tempfile, unittest
from email.message import EmailMessage

parser = configparser.ConfigParser(delimiters=[" ", "="])
parser.read_string("[s]\nname a b=c\n")
print(dict(parser["s"]))
print(plistlib.loads(plistlib.dumps({"b": 1, 2: 2, "a": 3}, skipkeys=True)))
print(subprocess.CalledProcessError(None, "make"))
print(ipaddress.ip_interface("fe80::1%eth0/64").exploded, ipaddress.ip_network("1::/64").exploded)
with tempfile.NamedTemporaryFile("w") as file:
    print('machine a login "" password p\nmachine b login c', file=file, flush=True)
    print(netrc.netrc(file.name).hosts)
message = EmailMessage()
message.set_content("\u65e5\u672c", charset="euc-jp")
print(message["content-type"], ascii(message.get_content()))
print(sum(stringprep.map_table_b3(chr(it)) != chr(it) for it in range(0x20000)))
print(hasattr(unittest, "expectedFailureIf"), hasattr(json.JSONDecodeError, "_from_serde"))
