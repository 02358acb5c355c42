"""Fields of every length around the sizes that are scanned at once, in several dialects."""

import csv
import io

DIALECTS = [
    {},
    {"delimiter": "é", "quotechar": "è"},
    {"delimiter": "\0"},
    {"delimiter": " ", "skipinitialspace": True},
    {"escapechar": "\\", "doublequote": False},
    {"escapechar": "€", "quoting": csv.QUOTE_NONE},
]

for dialect in DIALECTS:
    rows = [
        [filler * length + end, end + filler * length]
        for length in (1, 14, 15, 16, 17, 33)
        for filler in ("a", "ê", "\udc80")
        for end in ("", ",", '"', "\n", "\r", "\\", "é", "è", "€")
    ]
    file = io.StringIO(newline="")
    csv.writer(file, **dialect).writerows(rows)
    file.seek(0)
    print(list(csv.reader(file, **dialect)) == rows, len(file.getvalue()))

print(list(csv.reader(['ab"cd,"ef"gh,"i""j\n', 'k",lm\r\n'])))

for limit in (20, 0, -1):
    csv.field_size_limit(limit)
    for line in ("é" * 20, "é" * 21, '"' + "é" * 20 + '"', '"' + "é" * 20 + '"""', '""'):
        try:
            print(len(next(csv.reader([line]))[0]))
        except csv.Error as error:
            print(error)
