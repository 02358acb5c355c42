import io

TEXT = "a\u00e9\r\n\u20ac\r\U0001f600\nend\r"

for encoding in ("utf-8", "utf-16", "utf-8-sig"):
    for newline in (None, "", "\r\n"):
        for chunk_size in (1, 3, 8192):
            stream = io.TextIOWrapper(io.BytesIO(TEXT.encode(encoding)), encoding, newline=newline)
            stream._CHUNK_SIZE = chunk_size
            lines = list(stream)
            whole = "".join(lines)
            for count in range(len(whole) + 1):
                stream.seek(0)
                start = stream.read(count)
                position = stream.tell()
                stream.read()
                stream.seek(position)
                assert start + stream.read() == whole, (encoding, newline, chunk_size, count)
        print(encoding, ascii(lines), stream.newlines)

memory = io.StringIO("\u20acuro\n")
memory.seek(1)
memory.write("\u00e9\U0001f600")
memory.seek(7)
memory.write("!")
memory.seek(2)
print(ascii(memory.readline()), memory.tell(), ascii(memory.getvalue()), memory.truncate(2), memory.tell())
