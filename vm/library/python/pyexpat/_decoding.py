"""Turns a document's bytes into text, by the rules of XML for finding its encoding."""

import codecs

from ._events import Malformed

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_WIDE_NAMES = {"utf-16": "utf-16", "utf-16le": "utf-16-le", "utf-16be": "utf-16-be"}
_DECLARATION = b"<?xml"
# The characters of ASCII that markup can be made of.
_MARKUP = frozenset(range(32, 127)) - frozenset(b"$@\\^`{}~") | frozenset(b"\t\n\r")


def _byte_table(encoding):
    """The character for each byte, or one that XML forbids."""
    table = bytes(range(256)).decode(encoding, "replace")
    if len(table) != 256:
        raise ValueError("multi-byte encodings are not supported")
    for byte, point in enumerate(map(ord, table)):
        if byte != point and (byte in _MARKUP or point in _MARKUP):
            raise Malformed("UNKNOWN_ENCODING")
    return table.replace("\ufffd", "\0")


class Decoder:
    def __init__(self, override):
        self.override = override
        self.encoding = None
        self._head = bytearray()
        self._mark_length = 0
        self._awaits_declaration = True
        self._unicode = self._table = None

    def pieces(self, data, is_final):
        """Yields text, and whether it is the last. A declaration comes in a piece of its own."""
        if self._awaits_declaration:
            head = self._head
            head += data
            if self.encoding is None:
                if len(head) < 4 and not is_final and b">" not in head:
                    return
                self._recognize(head)
            if _DECLARATION.startswith(head[:5]):
                if b">" not in data and not is_final:
                    return
                end = head.find(b">") + 1
                yield self._decode(head[:end]), False
                del head[:end]
            data, self._head, self._awaits_declaration = head, None, False
        yield self._decode(data), is_final

    def _recognize(self, head):
        mark = next((mark for mark in _MARKS if head.startswith(mark)), b"")
        if mark:
            self._use(_MARKS[mark])
        elif 0 in head[:2] and len(head) > 1:
            self._use("utf-16-le" if head[0] else "utf-16-be")
        else:
            name = (self.override or "utf-8").lower()
            self._use("utf-16-be" if name == "utf-16" else _WIDE_NAMES.get(name, name))
        self._mark_length = len(mark)
        del head[: len(mark)]

    def _use(self, encoding):
        self.encoding = encoding
        if encoding in _MARKS.values():
            errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
            self._unicode = codecs.getincrementaldecoder(encoding)(errors)
        else:
            self._unicode, self._table = None, _byte_table(encoding)

    def _decode(self, data):
        if self._unicode:
            return self._unicode.decode(data)
        return codecs.charmap_decode(data, "strict", self._table)[0]

    def declare(self, name):
        if self.override is not None:
            return
        name = name.lower()
        if self.encoding.startswith("utf-16") or name in _WIDE_NAMES:
            if not self.encoding.startswith(_WIDE_NAMES.get(name, name)):
                raise Malformed("INCORRECT_ENCODING")
        else:
            self._use(name)

    def has_partial_character(self):
        return bool(self._unicode and self._unicode.getstate()[0])

    def byte_index(self, characters, utf8_bytes, utf16_units):
        if self._unicode is None:
            return self._mark_length + characters
        return self._mark_length + (utf8_bytes if self.encoding == "utf-8" else 2 * utf16_units)

    def encode(self, text):
        return text.encode(self.encoding, "replace")
