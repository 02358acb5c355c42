"""The parser object, which feeds the lexer and hands each token to its rule."""

import operator
import re

from _xml_lexer import Lexer

from . import errors
from ._content import CONTEXT_SEPARATOR, Content
from ._decoding import Decoder
from ._entities import Definitions
from ._events import ExpatError, Malformed
from ._namespaces import Namespaces
from ._prolog import Prolog

_DECLARATION = re.compile(
    r"""<\?xml
    (?: \s+ version \s*=\s* (["']) (?P<version> [\w.-]* ) \1 )?
    (?: \s+ encoding \s*=\s* (["']) (?P<encoding> [a-zA-Z][\w.-]* ) \3 )?
    (?: \s+ standalone \s*=\s* (["']) (?P<standalone> yes|no ) \5 )?
    \s* (?P<end> \?> )?""",
    re.VERBOSE | re.ASCII,
)
_READ_SIZE = 1 << 16
_UNLESS_STANDALONE, _ALWAYS = 1, 2


class xmlparser(Content):
    """Parses one document or external entity, and calls a handler for each part of it."""

    __module__ = "pyexpat"
    __slots__ = (
        "ErrorCode",
        "_base",
        "_decoder",
        "_defers_reparsing",
        "_has_root",
        "_is_in_cdata",
        "_is_parsing",
        "_lexer",
        "_parameter_parsing",
        "_parent",
        "_prolog",
        "_rule",
        "_stalled_size",
        "_uses_foreign_dtd",
    )

    def __init__(self, encoding, separator, names, parent=None):
        definitions = parent._definitions if parent else Definitions()
        namespaces = None if separator is None else Namespaces(separator)
        super().__init__(parent, definitions, namespaces, names)
        self.ErrorCode = self._stalled_size = 0
        self._parent, self._base, self._decoder = parent, None, Decoder(encoding)
        self._has_root = self._is_in_cdata = self._is_parsing = self._uses_foreign_dtd = False
        self._defers_reparsing = parent._defers_reparsing if parent else True
        self._parameter_parsing = parent._parameter_parsing if parent else 0
        self._source = self._lexer = Lexer(names)
        # The generator that is sent the tokens, or None inside the root element.
        self._rule = self._prolog = None
        if parent is None:
            self._follow(Prolog.document)

    intern = property(operator.attrgetter("_names"))
    CurrentLineNumber = ErrorLineNumber = property(lambda self: self._lexer.position()[0])
    CurrentColumnNumber = ErrorColumnNumber = property(lambda self: self._lexer.position()[1])

    @property
    def CurrentByteIndex(self):
        if self._decoder.encoding is None:
            return -1
        return self._decoder.byte_index(*self._lexer.position()[2:])

    ErrorByteIndex = CurrentByteIndex

    def __reduce__(self):
        raise TypeError("cannot pickle 'pyexpat.xmlparser' object")

    def Parse(self, data, isfinal=False, /):
        """Parse the next part of the document, which is the last if `isfinal`."""
        if isinstance(data, str):
            self._decoder.override, data = "utf-8", data.encode()
        elif not isinstance(data, bytes):
            data = memoryview(data).tobytes()
        if self._is_parsing:
            raise RuntimeError("cannot call Parse() from within a handler")
        if not self.ErrorCode:
            self._is_parsing = True
            try:
                self._parse(data, isfinal)
                return 1
            except Malformed as malformed:
                self.ErrorCode = malformed.code
            except BaseException:
                self.ErrorCode = errors.codes[errors.XML_ERROR_ABORTED]
                raise
            finally:
                self._is_parsing = False
        raise self._error(self.ErrorCode)

    def ParseFile(self, file, /):
        """Parse all that `file.read` gives."""
        if not hasattr(file, "read"):
            raise TypeError("argument must have 'read' attribute")
        while True:
            data = file.read(_READ_SIZE)
            if not isinstance(data, bytes | bytearray):
                found = type(data).__name__
                raise TypeError(f"read() did not return a bytes object (type={found})")
            self.Parse(data, not data)
            if not data:
                return 1

    def _error(self, code, message=None):
        line, column, *_ = self._lexer.position()
        error = ExpatError(message or f"{errors.messages[code]}: line {line}, column {column}")
        error.code, error.lineno, error.offset = code, line, column
        return error

    def _follow(self, rule):
        self._prolog = Prolog(self, is_external=self._parent is not None)
        self._rule = rule(self._prolog)
        next(self._rule)

    def _parse(self, data, is_final):
        lexer = self._lexer
        if self._source is None:
            raise Malformed("FINISHED")
        if self._parent is None:
            self._definitions.bytes_read += len(data)
        else:
            self._definitions.has_read_external = True
            self._definitions.charge(len(data))
        for text, is_last in self._decoder.pieces(data, is_final):
            lexer.feed(text, is_last)
            available = lexer.unread()
            # Trying a long token again after each small piece would take quadratic time.
            if is_last or available >= 2 * self._stalled_size or not self._defers_reparsing:
                self._read_tokens()
                self._stalled_size = available if lexer.unread() == available else 0
        if is_final:
            self._check_complete()
            self._source = self._rule = self._prolog = None
        self._flush()

    def _check_complete(self):
        if self._is_in_cdata:
            raise Malformed("UNCLOSED_CDATA_SECTION")
        if self._decoder.has_partial_character():
            raise Malformed("PARTIAL_CHAR")
        if self._lexer.unread():
            raise Malformed("UNCLOSED_TOKEN")
        if self._parent is None:
            if self._elements or not self._has_root:
                raise Malformed("NO_ELEMENTS")
        elif self._elements:
            raise Malformed("ASYNC_ENTITY")
        elif self._prolog and not self._prolog.is_between_declarations:
            raise Malformed("INCOMPLETE_PE")

    def _read_tokens(self):
        while True:
            source = self._source
            for kind, text, detail in source:
                if kind == "text":
                    self._text(text)
                elif kind == "start":
                    self._start_element(text, detail, False)
                elif kind == "end" or kind == "empty":
                    if kind == "end":
                        self._end_element(text)
                    else:
                        self._start_element(text, detail, True)
                    if not self._elements and self._parent is None:
                        source.read_content(False)
                        self._follow(Prolog.epilog)
                else:
                    self._read_other(kind, text, detail)
                    if self._source is not source:
                        break
            else:
                if source is self._lexer:
                    return
                if self._is_in_cdata:
                    raise Malformed("UNCLOSED_CDATA_SECTION")
                self._leave_entity()

    def _read_other(self, kind, text, detail):
        if kind == "error":
            raise Malformed(text)
        if kind == "instruction" and text == "xml" and self._is_at_start():
            self._declaration()
        elif self._rule is not None:
            try:
                self._rule.send((kind, text, detail))
            except StopIteration:
                self._has_root, self._rule, self._prolog = True, None, None
        elif kind == "instruction":
            self._instruction(text, detail)
        elif kind == "comment":
            self._report(self.CommentHandler, text)
        elif kind == "reference":
            self._reference(text)
        else:
            self._is_in_cdata = is_start = kind == "cdata start"
            self._report(self.StartCdataSectionHandler if is_start else self.EndCdataSectionHandler)

    def _is_at_start(self):
        return not self._expansions and self._lexer.position()[:2] == (1, 0)

    def _declaration(self):
        found = _DECLARATION.match(self._lexer.written())
        version, encoding, standalone, end = found.group("version", "encoding", "standalone", "end")
        if not end or (version is None if self._parent is None else standalone or not encoding):
            self._lexer.skip(len("<?xml ") if end else found.end())
            raise Malformed("XML_DECL" if self._parent is None else "TEXT_DECL")
        self._definitions.is_standalone |= standalone == "yes"
        self._report(
            self.XmlDeclHandler, version, encoding, {"yes": 1, "no": 0}.get(standalone, -1)
        )
        if encoding:
            self._lexer.skip(found.start("encoding"))
            self._decoder.declare(encoding)

    def _reads_parameters(self):
        if self._parameter_parsing == _UNLESS_STANDALONE:
            return not self._definitions.is_standalone
        return self._parameter_parsing == _ALWAYS

    def ExternalEntityParserCreate(self, context, encoding=None, /):
        """Return a parser for the entity that ExternalEntityRefHandler was called for."""
        separator = self._namespaces and self._namespaces.separator
        child = xmlparser(encoding, separator, self._names, self)
        if context is None:
            child._follow(Prolog.external_subset)
            return child
        child._lexer.read_content(True)
        for part in context.split(CONTEXT_SEPARATOR):
            prefix, is_binding, uri = part.partition("=")
            if is_binding and child._namespaces:
                child._namespaces.bind(prefix or None, uri)
        return child

    def GetBase(self):
        """Return what SetBase was given."""
        return self._base

    def SetBase(self, base, /):
        """Set the URI that handlers are given for resolving relative ones."""
        if not isinstance(base, str):
            raise TypeError(f"SetBase() argument must be str, not {type(base).__name__}")
        self._base = base

    def GetInputContext(self):
        """Return the input from the current event on, or None outside a handler."""
        return self._decoder.encode(self._lexer.context()) if self._is_parsing else None

    def GetReparseDeferralEnabled(self):
        """Say whether an unfinished token waits until its input has doubled."""
        return self._defers_reparsing

    def SetReparseDeferralEnabled(self, flag, /):
        """Choose whether an unfinished token waits until its input has doubled."""
        self._defers_reparsing = bool(flag)

    def _has_begun(self):
        return self._definitions.bytes_read > 0 and self._parent is None

    def SetParamEntityParsing(self, flag, /):
        """Choose whether parameter entities are read. Returns 0 if it is too late."""
        if self._has_begun():
            return 0
        self._parameter_parsing = operator.index(flag)
        return 1

    def UseForeignDTD(self, flag=True, /):
        """Have ExternalEntityRefHandler asked for a DTD even if the document names none."""
        if self._has_begun():
            raise self._error(errors.codes[errors.XML_ERROR_CANT_CHANGE_FEATURE_ONCE_PARSING])
        self._uses_foreign_dtd = bool(flag)

    def _require(self, condition, message):
        if not condition:
            raise self._error(errors.codes[errors.XML_ERROR_INVALID_ARGUMENT], message)

    def SetBillionLaughsAttackProtectionActivationThreshold(self, threshold, /):
        """Set how many bytes entities may expand to before their amplification is limited."""
        if operator.index(threshold) < 0:
            raise ValueError("value must be positive")
        self._require(self._parent is None, "parser must be a root parser")
        self._definitions.activation_threshold = threshold

    def SetBillionLaughsAttackProtectionMaximumAmplification(self, max_factor, /):
        """Set by what factor entities may enlarge the document."""
        self._require(max_factor >= 1.0, "'max_factor' must be at least 1.0")
        self._require(self._parent is None, "parser must be a root parser")
        self._definitions.maximum_amplification = max_factor
