import codecs

for errors in ("strict", "ignore", "replace", "backslashreplace", "xmlcharrefreplace", "namereplace", "surrogateescape", "surrogatepass"):
    for encoding in ("ascii", "utf-8", "utf-16", "cp1252"):
        for convert, source in ((str.encode, "a€\udc81b"), (bytes.decode, b"a\x81\xed\xb2\x81")):
            try:
                print(ascii(convert(source, encoding, errors)))
            except (UnicodeError, TypeError) as error:
                print(error)

codecs.register_error("skip_two", lambda error: ("<>", error.start + 2))
print("aébc".encode("ascii", "skip_two"), b"a\xffbc".decode("utf-8", "skip_two"))

for encoding in ("ascii", "utf-8", "cp437"):
    try:
        "a\udc80\udc81\ud800\udc80".encode(encoding, "surrogateescape")
    except UnicodeError as error:
        print(ascii(error))
