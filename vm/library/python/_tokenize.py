"""Splits source into tokens a line at a time, for the `tokenize` module.

Unlike the compiler, it reads no further than it is asked to, and accepts any order of tokens.
"""

import re
import token

_DIGITS = r"[0-9](?:_?[0-9])*"
_TOKEN = re.compile(
    rf"""
    (?P<COMMENT>\#[^\r\n]*)
  | (?P<line_end>\r?\n|\Z)
  | (?P<continuation>\\\r?\n)
  | (?P<string>(?i:[rbuft]|r[bft]|[bft]r)?(?P<quote>\"\"\"|'''|"|'))
  | (?P<NUMBER>0[xX](?:_?[0-9a-fA-F])+|0[bB](?:_?[01])+|0[oO](?:_?[0-7])+
      |(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?[jJ]?)
  | (?P<NAME>[^\x00-/:-@\[-^`{{-\x7f]+)
  | (?P<OP>\.\.\.|->|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|[^\\])
    """,
    re.VERBOSE,
)
_BLANKS = re.compile(r"[ \t\f]*")
# What cannot follow a number without a space.
_STUCK = re.compile(r"(?!and|else|for|i[fns]|not|or)[0-9A-Za-z_]")
# What would be part of the number, if it were well formed.
_BROKEN = re.compile(r"[0-9_]|[eE][-+]|(?<=\b0)[bBoOxX]")
_LEADING_ZEROS = re.compile(r"0[0_]*[1-9][0-9_]*")
_RADIXES = {"0x": "hexadecimal", "0o": "octal", "0b": "binary"}
_OPENERS = {")": "(", "]": "[", "}": "{"}


class _Template:
    """An f-string or t-string that has begun."""

    def __init__(self, opening, quote, start):
        self.kind = "TSTRING" if "t" in opening.lower() else "FSTRING"
        self.is_raw = "r" in opening.lower()
        self.quote = quote
        self.start = start
        # For each open replacement field, the number of open brackets with its own.
        self.fields = []
        self.in_text = True


class TokenizerIter:
    def __init__(self, readline, /, *, extra_tokens, encoding=None):
        self._readline = readline
        self._is_lossless = extra_tokens
        self._encoding = encoding
        self._line, self._row, self._column = "", 0, 0
        self._brackets, self._templates = [], []
        self._tokens = self._scan()

    def __iter__(self):
        return self

    def __next__(self):
        return next(self._tokens)

    def _advance(self):
        try:
            line = self._readline()
        except StopIteration:
            line = ""
        else:
            if self._encoding is not None:
                if not isinstance(line, bytes):
                    raise TypeError("readline() returned a non-bytes object")
                line = line.decode(self._encoding, "replace")
            elif not isinstance(line, str):
                raise TypeError("readline() returned a non-string object")
        self._line, self._row, self._column = line, self._row + 1, 0
        if "\0" in line:
            self._fail("source code cannot contain null bytes")
        return bool(line)

    def _fail(self, message, place=None, kind=SyntaxError):
        row, column = place or (self._row, self._column)
        raise kind(message, ("<string>", row, column + 1, self._line.rstrip("\n")))

    def _take(self, kind, end):
        start, self._column = self._column, end
        return kind, self._line[start:end], (self._row, start), (self._row, end), self._line

    def _scan(self):
        indents = [(0, 0)]
        while self._advance():
            margin = self._margin()
            is_blank = self._line[self._column : self._column + 1] in "#\r\n"
            if not is_blank:
                yield from self._indent(indents, margin)
            yield from self._logical_line(is_blank)
        place = (self._row, 0) if self._is_lossless else (self._row - 1, -1)
        yield from [(token.DEDENT, "", place, place, "")] * (len(indents) - 1)
        yield token.ENDMARKER, "", place, place, ""

    def _margin(self):
        """Skip to the first token. Of lines that hold only a backslash, the first indent counts."""
        margin = ""
        while True:
            blanks = _BLANKS.match(self._line)
            margin, self._column = margin or blanks[0], blanks.end()
            if self._line[self._column :] not in ("\\\n", "\\\r\n"):
                return margin
            self._continue_line()

    def _continue_line(self):
        if not self._advance():
            self._fail("unexpected EOF in multi-line statement", (self._row - 1, -1))

    def _indent(self, indents, margin):
        counted = margin.rpartition("\f")[2]
        level = len(counted.expandtabs(8)), len(counted)
        end = self._row, self._column if self._is_lossless else -1
        changes = []
        if level[0] > indents[-1][0] and level[1] > indents[-1][1]:
            indents.append(level)
            if len(indents) > 100:
                self._fail("too many levels of indentation", kind=IndentationError)
            written = self._line[: self._column]
            text, start = (written, (self._row, 0)) if self._is_lossless else ("", end)
            changes.append((token.INDENT, text, start, end, self._line))
        while level[0] < indents[-1][0]:
            indents.pop()
            changes.append((token.DEDENT, "", end, end, self._line))
        if changes and level[0] != indents[-1][0]:
            place = self._row, len(self._line.rstrip("\n"))
            message = "unindent does not match any outer indentation level"
            self._fail(message, place, IndentationError)
        if level != indents[-1]:
            self._fail("inconsistent use of tabs and spaces in indentation", kind=TabError)
        return changes

    def _logical_line(self, is_blank):
        while True:
            if self._templates and self._templates[-1].in_text:
                yield from self._template_text(self._templates[-1])
                continue
            self._column = _BLANKS.match(self._line, self._column).end()
            found = _TOKEN.match(self._line, self._column)
            if found is None:
                self._fail("unexpected character after line continuation character")
            kind = found.lastgroup
            if kind == "line_end":
                yield from self._line_end(found, is_blank or self._brackets)
                if not self._brackets:
                    return
            if kind in ("line_end", "continuation"):
                self._continue_line()
            elif kind in ("NUMBER", "NAME"):
                self._check_word(kind, found)
                yield self._take(getattr(token, kind), found.end())
            elif kind == "string":
                yield self._string(found)
            elif kind == "OP":
                yield self._operator(found[0])
            elif kind != "COMMENT" or self._is_lossless:
                yield self._take(getattr(token, kind), found.end())
            else:
                self._column = found.end()

    def _check_word(self, kind, found):
        """`tokenize` is lenient, so that tools can read what the compiler would refuse."""
        word, is_strict = found[0], not self._is_lossless
        if kind == "NAME":
            if is_strict and not word.isidentifier():
                bad = next(it for it in word if not f"{'_' * (it != word[0])}{it}".isidentifier())
                self._fail(f"invalid character '{bad}' (U+{ord(bad):04X})")
        elif (_STUCK if is_strict else _BROKEN).match(self._line, found.end()):
            radix = _RADIXES.get(self._line[self._column : self._column + 2].lower(), "decimal")
            self._fail(f"invalid {radix} literal")
        elif is_strict and _LEADING_ZEROS.fullmatch(word):
            self._fail("leading zeros in decimal integer literals are not permitted")

    def _line_end(self, found, ends_nothing):
        start, text = (self._row, self._column), found[0]
        if not self._is_lossless:
            return [] if ends_nothing else [(token.NEWLINE, "", start, start, self._line)]
        end = self._row, self._column + (len(text) or 1)
        return [(token.NL if ends_nothing else token.NEWLINE, text, start, end, self._line)]

    def _operator(self, text):
        template = self._templates[-1] if self._templates else None
        if template and template.fields[-1] == len(self._brackets) and text[0] in ":}":
            text, template.in_text = text[0], True
            if text == "}":
                template.fields.pop()
        if text in "([{":
            self._brackets.append(text)
            if len(self._brackets) > 200:
                self._fail("too many nested parentheses")
        elif text in _OPENERS:
            opener = self._brackets.pop() if self._brackets else None
            if opener != _OPENERS[text] and not self._is_lossless:
                self._fail(f"unmatched '{text}'")
        elif not text.isprintable():
            self._fail(f"invalid non-printable character U+{ord(text):04X}")
        kind = token.OP if self._is_lossless else token.EXACT_TOKEN_TYPES.get(text, token.OP)
        return self._take(kind, self._column + len(text))

    def _span(self, pattern, skip, quote, opened_at):
        """Take text up to where `pattern` stops matching, over as many lines as it allows."""
        start, lines, position = (self._row, self._column), [self._line], self._column + skip
        while (end := pattern.match(self._line, position).end()) == len(self._line):
            can_go_on = len(quote) == 3 or self._line.endswith(("\\\n", "\\\r\n"))
            row, position = self._row, 0
            if not can_go_on or not self._advance():
                kind = "triple-quoted string" if len(quote) == 3 else "string"
                self._fail(f"unterminated {kind} literal (detected at line {row})", opened_at)
            lines.append(self._line)
        self._column = end
        whole = "".join(lines)
        return whole[start[1] : len(whole) - len(self._line) + end], start, whole

    def _string(self, found):
        opening, quote, start = found[0], found["quote"], (self._row, self._column)
        if {"f", "t"} & set(opening.lower()):
            self._templates.append(_Template(opening, quote, start))
            return self._take(getattr(token, f"{self._templates[-1].kind}_START"), found.end())
        body = re.compile(rf"(?s:\\.?|(?!{quote}).)*+")
        text, start, lines = self._span(body, len(opening), quote, start)
        self._column += len(quote)
        return token.STRING, text + quote, start, (self._row, self._column), lines

    def _template_text(self, template):
        quote, middle = template.quote, getattr(token, f"{template.kind}_MIDDLE")
        named = "" if template.is_raw else r"(?!\\N\{)"
        body = re.compile(rf"(?s:{named}(?:\\[^{{}}]?|(?!{quote})[^{{}}]))*+")
        text, start, lines = self._span(body, 0, quote, template.start)
        rest = self._line[self._column :]
        # An escape of a brace or of a name ends the token, as it does in CPython.
        is_doubled = rest[:2] in ("{{", "}}") and not template.fields
        kept = 1 if is_doubled else (rest.find("}") + 1 or 3) if rest[0] == "\\" else 0
        if text or kept or template.fields and rest[0] == "}":
            yield middle, text + rest[:kept], start, (self._row, self._column + kept), lines
        if kept:
            self._column += kept + is_doubled
        elif rest[0] == "{":
            self._brackets.append("{")
            template.fields.append(len(self._brackets))
            template.in_text = False
            yield self._take(token.OP if self._is_lossless else token.LBRACE, self._column + 1)
        elif rest[0] == "}" and template.fields:
            yield self._operator("}")
        elif rest[0] == "}":
            self._fail("f-string: single '}' is not allowed")
        else:
            self._templates.pop()
            yield self._take(getattr(token, f"{template.kind}_END"), self._column + len(quote))
