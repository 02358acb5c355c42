"""Error handling, and the incremental and stream forms, of the codecs in `_cjk`.

A codec's scheme converts one character at a time, and has an int for its state.
"""

import codecs
import io


class Unconvertible(Exception):
    """Holds how many bytes or characters are at fault."""


class MultibyteCodec:
    def __init__(self, name, scheme):
        self.name, self.scheme = name, scheme

    def encode(self, input, errors=None):
        """Return the bytes, and how many characters were read."""
        text = input if isinstance(input, str) else str(input)
        data, state = self._encode(text, errors, self.scheme.initial_state)
        return data + self.scheme.finish(state), len(text)

    def decode(self, input, errors=None):
        """Return the text, and how many bytes were read."""
        return self._decode(memoryview(input).tobytes(), errors, self.scheme.initial_state, True)[
            :2
        ]

    def _encode(self, text, errors, state):
        out, position, write = bytearray(), 0, self.scheme.write
        while position < len(text):
            try:
                data, state = write(text[position], state)
                position += 1
            except Unconvertible:
                data = None
            if data is None:
                reason = "illegal multibyte sequence"
                error = UnicodeEncodeError(self.name, text, position, position + 1, reason)
                data, position = _recover(error, errors, "encoding", str | bytes)
                if isinstance(data, str):
                    data, state = self._encode(data, "strict", state)
            out += data
        return bytes(out), state

    def _decode(self, data, errors, state, is_final):
        out, position, read = io.StringIO(newline=""), 0, self.scheme.read
        while position < len(data):
            try:
                step, end, kind = read(data, position, state), len(data), "incomplete"
            except Unconvertible as fault:
                step, end, kind = None, position + fault.args[0], "illegal"
            if step is not None:
                text, position, state = step
            elif kind == "illegal" or is_final:
                reason = f"{kind} multibyte sequence"
                error = UnicodeDecodeError(self.name, data, position, end, reason)
                text, position = _recover(error, errors, "decoding", str)
            else:
                break
            out.write(text)
        return out.getvalue(), position, state


def _recover(error, errors, activity, replacement_type):
    match codecs.lookup_error(errors or "strict")(error):
        case tuple([replacement, int(position)]) if isinstance(replacement, replacement_type):
            position += len(error.object) if position < 0 else 0
            if not 0 <= position <= len(error.object):
                raise IndexError(f"position {position} from error handler out of bounds")
            return replacement, position
    raise TypeError(f"{activity} error handler must return (str, int) tuple")


class _Encoder:
    def _encode(self, text):
        data, self._state = self.codec._encode(text, self.errors, self._state)
        return data

    def _finish(self):
        state, self._state = self._state, self.codec.scheme.initial_state
        return self.codec.scheme.finish(state)


class MultibyteIncrementalEncoder(_Encoder):
    def __init__(self, errors="strict"):
        self.errors, self._state = errors, self.codec.scheme.initial_state

    def encode(self, input, final=False):
        return self._encode(str(input)) + (self._finish() if final else b"")

    def reset(self):
        self._finish()

    def getstate(self):
        return self._state

    def setstate(self, state, /):
        self._state = state


class _Decoder:
    def _decode(self, data, is_final):
        data = self._pending + data
        text, end, self._state = self.codec._decode(data, self.errors, self._state, is_final)
        self._pending = data[end:]
        return text

    def reset(self):
        self._pending, self._state = b"", self.codec.scheme.initial_state


class MultibyteIncrementalDecoder(_Decoder):
    def __init__(self, errors="strict"):
        self.errors = errors
        self.reset()

    def decode(self, input, final=False):
        return self._decode(input, final)

    def getstate(self):
        return self._pending, self._state

    def setstate(self, state, /):
        self._pending, self._state = state


class MultibyteStreamReader(_Decoder):
    def __init__(self, stream, errors="strict"):
        self.stream, self.errors = stream, errors
        self.reset()

    def _read(self, read, size):
        if size is None or size < 0:
            return self._decode(read(), True)
        while True:
            data = read(size)
            text = self._decode(data, size > 0 and not data)
            if text or not data:
                return text
            size = 1

    def read(self, size=None, /):
        return self._read(self.stream.read, size)

    def readline(self, size=None, /):
        return self._read(self.stream.readline, size)

    def readlines(self, size=None, /):
        return self.read(size).splitlines(keepends=True)


class MultibyteStreamWriter(_Encoder):
    def __init__(self, stream, errors="strict"):
        self.stream, self.errors, self._state = stream, errors, self.codec.scheme.initial_state

    def write(self, text, /):
        self.stream.write(self._encode(str(text)))

    def writelines(self, lines, /):
        for line in lines:
            self.write(line)

    def reset(self):
        if data := self._finish():
            self.stream.write(data)
