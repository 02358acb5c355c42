"""Regenerate the tables of the CJK codecs, as differences from those of encoding_rs.

    cargo run -p taipan-cjk --example web_tables | python3.14 scripts/cjk_tables.py

The mappings are those of the CPython that runs this. vm/cjk/src/convert/table.rs has the format.
"""

import itertools
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

TARGET = Path(__file__).resolve().parent.parent / "vm/cjk/src/convert/tables.txt"
LEAD, WITHHELD = "lead", "withheld"
# A shorter run is smaller when it is spelled out.
SHORTEST_RUN = 6
# No codec has a table for the characters from here on.
POINT_LIMIT = 0x30000

# The codecs without a state, and the table that each has most in common with.
STATELESS = {
    "gb2312": "web:GBK",
    "gbk": "web:GBK",
    "gb18030": "web:GBK",
    "big5": "web:Big5",
    "cp950": "web:Big5",
    "big5hkscs": "web:Big5",
    "euc_kr": "web:EUC-KR",
    "cp949": "web:EUC-KR",
    "johab": "web:EUC-KR",
    "cp932": "web:Shift_JIS",
    "shift_jis": "web:Shift_JIS",
    "euc_jp": "web:EUC-JP",
    "euc_jis_2004": "web:EUC-JP",
    "euc_jisx0213": "EUC_JIS_2004",
    "shift_jis_2004": "EUC_JIS_2004",
    "shift_jisx0213": "SHIFT_JIS_2004",
}
# The sets of ISO 2022: a codec that has each, its escape sequence, and the table that it is like.
SETS = {
    "ISO_JISX0208": ("iso2022_jp", b"\x1b$B", "web:EUC-JP"),
    "ISO_JISX0212": ("iso2022_jp_1", b"\x1b$(D", "web:EUC-JP"),
    "ISO_KSX1001": ("iso2022_kr", b"\x1b$)C\x0e", "web:EUC-KR"),
    "ISO_GB2312": ("iso2022_jp_2", b"\x1b$(A", "web:GBK"),
    "ISO_ROMAN": ("iso2022_jp", b"\x1b(J", ""),
    "ISO_KATAKANA": ("iso2022_jp_ext", b"\x1b(I", ""),
    "ISO_2004_PLANE_1": ("iso2022_jp_2004", b"\x1b$(Q", "EUC_JIS_2004"),
    "ISO_2004_PLANE_2": ("iso2022_jp_2004", b"\x1b$(P", "EUC_JIS_2004"),
    "ISO_2000_PLANE_1": ("iso2022_jp_3", b"\x1b$(O", "ISO_2004_PLANE_1"),
    "ISO_2000_PLANE_2": ("iso2022_jp_3", b"\x1b$(P", "ISO_2004_PLANE_2"),
}

Entries = dict[int, str]


@dataclass
class Table:
    source: str
    entries: Entries
    # The code of a character, or 0 for none. One that is absent is never asked for.
    codes: dict[str, int] = field(default_factory=dict)


def characters(limit: int = POINT_LIMIT) -> Iterator[str]:
    return map(chr, range(1, limit))


def decode_all(codec: str, codes: Iterable[int], spell: Callable[[int], bytes]) -> Entries:
    entries = {}
    for code in codes:
        try:
            entries[code] = spell(code).decode(codec)
        except UnicodeDecodeError as error:
            is_incomplete = error.reason.startswith("incomplete")
            if codec in STATELESS and code < 0x100 and is_incomplete:
                entries[code] = LEAD
            elif codec in STATELESS and error.end == 2 and not is_incomplete:
                entries[code] = WITHHELD
    return entries


def stateless_table(codec: str, source: str) -> Table:
    has_third_set = codec.startswith("euc_j")

    def spell(code: int) -> bytes:
        if has_third_set and code > 0xFF and not code & 0x80:
            return b"\x8f" + (code | 0x80).to_bytes(2)
        return code.to_bytes(1 if code < 0x100 else 2)

    entries = decode_all(codec, range(1, 0x100), spell)
    leads = [code for code, entry in entries.items() if entry == LEAD]
    codes = [lead << 8 | trail for lead in leads for trail in range(0x100)]
    entries |= decode_all(codec, codes, spell)
    by_bytes = {spell(code): code for code in [*range(1, 0x100), *codes]}
    encoded = {it: by_bytes.get(it.encode(codec, "ignore"), 0) for it in characters()}
    return Table(source, entries, encoded)


def four_byte_table() -> Table:
    high, digits = range(0x81, 0xFF), b"0123456789"
    spellings = list(map(bytes, itertools.product(high[:4], digits, high, digits)))
    entries = decode_all("gb18030", range(1, len(spellings) + 1), lambda it: spellings[it - 1])
    return Table("", entries)


def set_table(codec: str, escape: bytes, source: str) -> Table:
    width, printable = 2 if b"$" in escape else 1, range(0x20, 0x80)
    top_bits = int.from_bytes(b"\x80" * width)
    codes = [int.from_bytes(it) | top_bits for it in itertools.product(printable, repeat=width)]
    entries = decode_all(codec, codes, lambda it: escape + (it ^ top_bits).to_bytes(width))
    table = Table(source, entries)
    for character in characters():
        encoded = character.encode(codec, "ignore")
        if encoded.startswith(escape):
            table.codes[character] = int.from_bytes(encoded[len(escape) :][:width]) | top_bits
        elif not encoded:
            table.codes[character] = 0
    return table


def greek_table() -> Table:
    def spell(code: int) -> bytes:
        return b"\x1b.F\x1bN" + bytes([code ^ 0x80])

    return Table("", decode_all("iso2022_jp_2", range(1, 0x100), spell))


def last_match(entries: Entries, first: int, expected: Callable[[int], str | None]) -> int:
    """The last code with an entry in the stretch from `first` on that is as expected."""
    last = first
    for code in range(first, 0x10000):
        if entries.get(code) != expected(code):
            break
        last = code if code in entries else last
    return last


def stretches(table: Table, source: Entries, places: list[int], code: int) -> list[tuple[int, str]]:
    """Each line that could begin at this code, after the last code that it covers."""
    entries, entry, found = table.entries, table.entries[code], []
    if entry in (LEAD, WITHHELD):
        last = last_match(entries, code, lambda _: entry)
        return [(last, f"{entry} {code:X} {last:X}")]
    for start in places:
        last = last_match(entries, code, shifted(source, start - code))
        found.append((last, f"copy {code:X} {last:X} {table.source} {start:X}"))
    if len(entry) == 1:
        last = last_match(entries, code, lambda it: chr(ord(entry) + it - code))
        found.append((last, f"run {code:X} {last:X} {ord(entry):X}"))
    else:
        found.append((code, f"pair {code:X} {ord(entry[0]):X} {ord(entry[1]):X}"))
    return found


def shifted(entries: Entries, offset: int) -> Callable[[int], str | None]:
    return lambda code: entries.get(code + offset)


def decoding_lines(table: Table, source: Entries) -> list[str]:
    places = defaultdict(list)
    for code, entry in source.items():
        places[entry].append(code)
    lines: list[str] = []
    covered = text_end = -1
    for code, entry in sorted(table.entries.items()):
        if code <= covered:
            continue
        last, line = max(stretches(table, source, places[entry], code))
        is_spellable = len(entry) == 1 and entry.isprintable() and entry != " "
        if last - code + 1 >= SHORTEST_RUN or not is_spellable:
            lines.append(line)
            covered = last
        elif code == text_end:
            lines[-1] += entry
            text_end += 1
        else:
            lines.append(f"text {code:X} {entry}")
            text_end = code + 1
    return lines


def encoding_lines(table: Table) -> Iterator[str]:
    def is_spare(item: tuple[int, str]) -> bool:
        return table.codes.get(item[1], item[0]) != item[0]

    # It makes no difference whether a character's only code is spare.
    counts = Counter(table.entries.values())
    shared = sorted(item for item in table.entries.items() if counts[item[1]] > 1)
    for are_spare, group in itertools.groupby(shared, is_spare):
        codes = [code for code, _ in group]
        if are_spare:
            yield f"spare {codes[0]:X} {codes[-1]:X}"
    for character, code in table.codes.items():
        if table.entries.get(code) != character and (code or character in counts):
            yield f"encode {ord(character):X} {code:X}"


def main() -> None:
    sources: defaultdict[str, Entries] = defaultdict(dict)
    for name, code, point in map(str.split, sys.stdin):
        sources[f"web:{name}"][int(code, 16)] = chr(int(point, 16))
    if not sources:
        sys.exit(__doc__)
    tables = {codec.upper(): stateless_table(codec, like) for codec, like in STATELESS.items()}
    tables |= {name: set_table(*details) for name, details in SETS.items()}
    tables |= {"GB18030_RANGES": four_byte_table(), "ISO_GREEK": greek_table()}
    lines = ["Generated by scripts/cjk_tables.py. The format is described in table.rs."]
    for name, table in tables.items():
        lines += [f"[{name}]", *decoding_lines(table, sources[table.source])]
        lines += encoding_lines(table)
        sources[name] = table.entries
    TARGET.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
