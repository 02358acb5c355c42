"""Reading the start of a member does not unpack the rest."""
import io, zipfile

SIZE = 3_000_000
for method in zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        archive.writestr("zeros", bytes(SIZE))
    with zipfile.ZipFile(data) as archive, archive.open("zeros") as member:
        start = member.read1(100)
        print(len(start), SIZE - member._left < 100_000, len(start + member.read()) == SIZE)
