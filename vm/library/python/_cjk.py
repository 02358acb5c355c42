"""The Chinese, Japanese and Korean codecs, as changes to the tables of the web's encodings.

A sequence of bytes is written here as one big-endian number.
"""

import bisect
from _multibytecodec import MultibyteCodec, Unconvertible

import _web_encodings as web

_SIX_SIGNS = "\u301c\u2016\u2212\xa2\xa3\xac"
_SHIFT_JIS_SIGNS = dict(
    zip([0x8160, 0x8161, 0x817C, 0x8191, 0x8192, 0x81CA], _SIX_SIGNS, strict=True)
)
_EUC_JP_SIGNS = dict(zip([0xA1C1, 0xA1C2, 0xA1DD, 0xA1F1, 0xA1F2, 0xA2CC], _SIX_SIGNS, strict=True))
_JIS_ROMAN = {"\xa5": 0x5C, "\u203e": 0x7E}

_BIG5_SIGNS = {
    0xA145: "\u2022",
    0xA14E: "\uff64",
    0xA1C2: "\u203e",
    0xA1E3: "\u223c",
    0xA1F2: "\u2641",
    0xA1F3: "\u2609",
    0xA244: "\xa5",
    0xA246: "\xa2",
    0xA247: "\xa3",
}
_BIG5_NUMERALS = {"\u5341": 0xA451, "\u5345": 0xA4CA}
_BIG5_ALPHABETS = (
    "30FE 309D-309E 3005 3041-3093 30A1-30F6 414-415 401 416-41C 423-435 451 436-44F"
    " 2460-2469 2474-247D"
)

# The sequences that the edition of 2000 has in the private use area.
_GB18030_PRIVATE = (
    "A3A0 A6D9-A6DF A6EC-A6ED A6F3 A8BC FE59 FE61 FE66-FE67 FE6D FE7E FE90 FEA0",
    "E5E5 E78D-E796 E7C7 E81E E826 E82B-E82C E832 E843 E854 E864",
)
_GB18030_LAST_OF_BMP, _GB18030_FIRST_ASTRAL = 39419, 189000

# KS X 1001 spells a syllable that it lacks as this and three letters, by their second bytes.
_FILLER = 0xD4
_INITIALS = bytes.fromhex("a1a2a4a7a8a9b1b2b3b5b6b7b8b9babbbcbdbe")
_VOWELS = bytes(range(0xBF, 0xD4))
_FINALS = bytes([_FILLER, *(it for it in range(0xA1, 0xBF) if it not in (0xA8, 0xB3, 0xB9))])


def _numbers(ranges):
    for part in ranges.split():
        first, _, last = part.partition("-")
        yield from range(int(first, 16), int(last or first, 16) + 1)


def _to_bytes(number):
    return number.to_bytes((number.bit_length() + 7) // 8 or 1)


def _without(table, ranges):
    for number in _numbers(ranges):
        table.pop(number, None)
    return table


def _web_table(name, without=""):
    """The character for each sequence of one or two bytes."""
    table = web.characters(name, 0, 0xFF) | web.characters(name, 0x8140, 0xFEFE)
    return _without(table, without)


def _extended_unix_part(table):
    return {key: text for key, text in table.items() if key < 0x80 or key >> 8 > 0xA0 < key & 0xFF}


def _by_text(table):
    """Of several sequences for a character, keeps the first."""
    return dict(zip(reversed(table.values()), reversed(table), strict=True))


class _Table:
    """A stateless encoding. A character is written as its first sequence, or as in `preferred`."""

    initial_state = 0

    def __init__(self, characters, preferred=None, leads=range(0x80, 0x100)):
        self.characters, self.sequences = characters, _by_text(characters) | (preferred or {})
        self.leads = frozenset(leads)

    def width(self, data, position):
        return 2 if data[position] in self.leads else 1

    def read(self, data, position, state):
        end = position + self.width(data, position)
        if end > len(data):
            return None
        sequence = data[position:end]
        return self.characters.get(int.from_bytes(sequence)) or self.compute(sequence), end, state

    def compute(self, sequence):
        raise Unconvertible(1)

    def write(self, character, state):
        number = self.sequences.get(character)
        return self.spell(ord(character)) if number is None else _to_bytes(number), state

    def spell(self, point):
        raise Unconvertible(1)

    def finish(self, state):
        return b""


class _EucJp(_Table):
    def width(self, data, position):
        return 3 if data[position] == 0x8F else super().width(data, position)


class _EucKr(_Table):
    def width(self, data, position):
        return 8 if data.startswith(b"\xa4\xd4", position) else super().width(data, position)

    def compute(self, sequence):
        if sequence[::2] != b"\xa4" * 4:
            raise Unconvertible(1)
        initial, vowel, final = map(
            bytes.find, (_INITIALS, _VOWELS, _FINALS), sequence[3::2], strict=True
        )
        if min(initial, vowel, final) < 0:
            raise Unconvertible(1)
        return chr(0xAC00 + (initial * len(_VOWELS) + vowel) * len(_FINALS) + final)

    def spell(self, point):
        if not 0xAC00 <= point <= 0xD7A3:
            raise Unconvertible(1)
        rest, final = divmod(point - 0xAC00, len(_FINALS))
        initial, vowel = divmod(rest, len(_VOWELS))
        letters = _FILLER, _INITIALS[initial], _VOWELS[vowel], _FINALS[final]
        return b"".join(bytes([0xA4, letter]) for letter in letters)


def _four_bytes(index):
    return bytes(
        [0x81 + index // 12600, 48 + index // 1260 % 10, 0x81 + index // 10 % 126, 48 + index % 10]
    )


class _Gb18030(_Table):
    def width(self, data, position):
        width = super().width(data, position)
        return 4 if width == 2 and data[position + 1 : position + 2].isdigit() else width

    def compute(self, sequence):
        text = web.decode("gb18030", sequence)
        if text is None or len(text) != 1 or len(sequence) != 4:
            raise Unconvertible(1)
        return text

    def spell(self, point):
        if point >= 0x10000:
            return _four_bytes(point - 0x10000 + _GB18030_FIRST_ASTRAL)
        # The sequences of four bytes are in the order of their code points.
        index = bisect.bisect_left(range(_GB18030_LAST_OF_BMP), point, key=self.point_at)
        if self.point_at(index) != point:
            raise Unconvertible(1)
        return _four_bytes(index)

    def point_at(self, index):
        return ord(self.read(_four_bytes(index), 0, self.initial_state)[0])


class _Iso2022Jp:
    """The state is the index of the escape sequence that is in force."""

    ESCAPES = (b"\x1b(B", b"\x1b$B", b"\x1b(J", b"\x1b$@")
    ASCII, KANJI, ROMAN, OLD_KANJI = range(4)
    initial_state = ASCII

    def __init__(self):
        pairs = _extended_unix_part(_euc_jp_pairs()).items()
        self.characters = {(key & 0x7F7F).to_bytes(2): text for key, text in pairs if key > 0xFF}
        self.sequences = _by_text(self.characters)

    def read(self, data, position, state):
        byte = data[position]
        if byte == 0x1B:
            escape = data[position : position + 3]
            if escape in self.ESCAPES:
                return "", position + 3, self.ESCAPES.index(escape)
            if len(escape) < 3:
                return None
            if escape[1] in b"()$.&":
                raise Unconvertible(3)
        if byte >= 0x80:
            raise Unconvertible(1)
        if byte < 0x20 or state in (self.ASCII, self.ROMAN):
            roman = (
                text for text, code in _JIS_ROMAN.items() if (code, self.ROMAN) == (byte, state)
            )
            return next(roman, chr(byte)), position + 1, state
        pair = data[position : position + 2]
        if len(pair) < 2:
            return None
        if pair not in self.characters:
            raise Unconvertible(2)
        return self.characters[pair], position + 2, state

    def write(self, character, state):
        if character.isascii():
            needed, data = self.ASCII, character.encode()
        elif character in self.sequences:
            needed, data = self.KANJI, self.sequences[character]
        elif character in _JIS_ROMAN:
            needed, data = self.ROMAN, bytes([_JIS_ROMAN[character]])
        else:
            raise Unconvertible(1)
        return data if needed == state else self.ESCAPES[needed] + data, needed

    def finish(self, state):
        return b"" if state == self.ASCII else self.ESCAPES[self.ASCII]


def _big5_table(without):
    table = _web_table("Big5", without)
    places = _numbers("C6A1-C6FE C740-C77E C7A1-C7FC")
    return table | dict(zip(places, map(chr, _numbers(_BIG5_ALPHABETS)), strict=True))


def _big5():
    slashes = {0xA241: "\uff0f", 0xA242: "\uff3c"}
    table = _big5_table("8740-A0FE A3C0-A3E1 C7FD-C8FE F9D6-FEFE") | _BIG5_SIGNS | slashes
    return _Table(table, _BIG5_NUMERALS | _by_text(slashes))


def _cp950():
    table = _big5_table("8740-A0FE A3C0-A3E0 C7FD-C8FE FA40-FEFE") | {0xF9FE: "\u2593"}
    return _Table(table, _BIG5_NUMERALS | _by_text(_BIG5_SIGNS))


def _cp932():
    singles = dict(zip([0xA0, 0xFD, 0xFE, 0xFF], map(chr, _numbers("F8F0-F8F3")), strict=True))
    leads = _numbers("81-9F E0-FC")
    return _Table(_web_table("Shift_JIS") | singles, _by_text(_SHIFT_JIS_SIGNS), leads)


def _shift_jis():
    table = _web_table("Shift_JIS", "80 8740-879C ED40-FC4B") | _SHIFT_JIS_SIGNS
    return _Table(table, _JIS_ROMAN, _numbers("81-9F E0-EA"))


def _euc_jp_pairs():
    return _web_table("EUC-JP", "ADA1-ADFC F9A1-FCFE") | _EUC_JP_SIGNS


def _euc_jp():
    triples = web.characters("EUC-JP", 0x8FA1A1, 0x8FFEFE) | {0x8FA2B7: "~"}
    return _EucJp(_euc_jp_pairs() | triples, _JIS_ROMAN)


def _cp949():
    return _Table(_web_table("EUC-KR"))


def _euc_kr():
    return _EucKr(_extended_unix_part(_web_table("EUC-KR")))


def _gbk_table(without=""):
    later = "80 A2E3 A3A0 A6D9-A6DF A6EC-A6ED A6F3 A8BC A8BF A989-A995 FE50-FEA0"
    table = _web_table("gb18030", f"{later} {without}")
    return {number: text for number, text in table.items() if not "\ue000" <= text <= "\uf8ff"}


def _gbk():
    return _Table(_gbk_table())


def _gb2312():
    table = _extended_unix_part(_gbk_table("A2A1-A2AA A6E0-A6F5 A8BB-A8C0"))
    return _Table(table | {0xA1A4: "\u30fb", 0xA1AA: "\u2015"})


def _gb18030():
    places, points = map(_numbers, _GB18030_PRIVATE)
    private = dict(zip(places, map(chr, points), strict=True))
    return _Gb18030(_web_table("gb18030", "80") | private | {0x8135F437: "\u1e3f"})


_SCHEMES = {
    "big5": _big5,
    "cp932": _cp932,
    "cp949": _cp949,
    "cp950": _cp950,
    "euc_jp": _euc_jp,
    "euc_kr": _euc_kr,
    "gb18030": _gb18030,
    "gb2312": _gb2312,
    "gbk": _gbk,
    "iso2022_jp": _Iso2022Jp,
    "shift_jis": _shift_jis,
}


def getcodec(name, /):
    """Return the codec with this name."""
    if name not in _SCHEMES:
        raise LookupError(f"Taipan does not support the encoding {name}")
    return MultibyteCodec(name, _SCHEMES[name]())
