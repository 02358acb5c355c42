"""The handlers of a parser, and how events reach them."""

import operator

from . import errors

HANDLERS = (
    "AttlistDeclHandler",
    "CommentHandler",
    "ElementDeclHandler",
    "EndCdataSectionHandler",
    "EndDoctypeDeclHandler",
    "EndElementHandler",
    "EndNamespaceDeclHandler",
    "EntityDeclHandler",
    "ExternalEntityRefHandler",
    "NotStandaloneHandler",
    "NotationDeclHandler",
    "ProcessingInstructionHandler",
    "SkippedEntityHandler",
    "StartCdataSectionHandler",
    "StartDoctypeDeclHandler",
    "StartElementHandler",
    "StartNamespaceDeclHandler",
    "UnparsedEntityDeclHandler",
    "XmlDeclHandler",
)
_SETTINGS = {
    "_text_handler": None,
    "_default_handler": None,
    "_expands_entities": True,
    "_buffers_text": False,
    "_buffer_size": 8192,
    "_namespace_prefixes": False,
    "_ordered_attributes": False,
    "_specified_attributes": False,
    **dict.fromkeys(HANDLERS),
}
_LARGEST_BUFFER = 2**31 - 1


class ExpatError(Exception):
    """The document is not well formed."""

    __module__ = "xml.parsers.expat"


class Malformed(Exception):
    """Becomes an ExpatError once the parser has added the position."""

    def __init__(self, name):
        self.code = errors.codes[getattr(errors, "XML_ERROR_" + name)]


def _flag(slot):
    return property(operator.attrgetter(slot), lambda self, value: setattr(self, slot, bool(value)))


def _default_handler(expands_entities):
    def get(self):
        return self._default_handler if self._expands_entities == expands_entities else None

    def assign(self, handler):
        self._default_handler, self._expands_entities = handler, expands_entities

    return property(get, assign)


class Events:
    __slots__ = (*_SETTINGS, "_held_text", "_held_size", "_source")

    def __init__(self, parent):
        for name, default in _SETTINGS.items():
            setattr(self, name, getattr(parent, name, default))
        self._held_text, self._held_size = [], 0
        # The lexer of the document, or of the innermost entity that is being expanded.
        self._source = None

    DefaultHandler = _default_handler(expands_entities=False)
    DefaultHandlerExpand = _default_handler(expands_entities=True)
    namespace_prefixes = _flag("_namespace_prefixes")
    ordered_attributes = _flag("_ordered_attributes")
    specified_attributes = _flag("_specified_attributes")
    buffer_used = property(operator.attrgetter("_held_size"))

    @property
    def CharacterDataHandler(self):
        return self._text_handler

    @CharacterDataHandler.setter
    def CharacterDataHandler(self, handler):
        self._flush()
        self._text_handler = handler

    @property
    def buffer_text(self):
        return self._buffers_text

    @buffer_text.setter
    def buffer_text(self, is_wanted):
        if not is_wanted:
            self._flush()
        self._buffers_text = bool(is_wanted)

    @property
    def buffer_size(self):
        return self._buffer_size

    @buffer_size.setter
    def buffer_size(self, size):
        if not isinstance(size, int):
            raise TypeError("buffer_size must be an integer")
        if size <= 0:
            raise ValueError("buffer_size must be greater than zero")
        if size > _LARGEST_BUFFER:
            raise ValueError(f"buffer_size must not be greater than {_LARGEST_BUFFER}")
        if size != self._buffer_size:
            self._flush()
            self._buffer_size = size

    def _flush(self):
        if self._held_text:
            text = "".join(self._held_text)
            self._held_text, self._held_size = [], 0
            if self._text_handler is not None:
                self._text_handler(text)

    def _text(self, text):
        if self._text_handler is None:
            return self._pass_on()
        if self._buffers_text:
            size = len(text) if text.isascii() else len(text.encode())
            if self._held_size + size > self._buffer_size:
                self._flush()
            if size <= self._buffer_size:
                self._held_text.append(text)
                self._held_size += size
                return
        if self._text_handler is not None:
            self._text_handler(text)

    def _pass_on(self):
        """Gives the token, as it was written, to the default handler."""
        if self._default_handler is not None:
            self._notify(self._default_handler, self._source.written())

    def _notify(self, handler, *arguments):
        if handler is not None:
            self._flush()
            return handler(*arguments)

    def _report(self, handler, *arguments):
        """As `_notify`, but a token with no handler is passed on."""
        if handler is None:
            self._pass_on()
        self._notify(handler, *arguments)

    def _consult(self, handler, error, *arguments):
        """Calls a handler that refuses the document by returning zero."""
        if handler is not None and not operator.index(self._notify(handler, *arguments)):
            raise Malformed(error)
