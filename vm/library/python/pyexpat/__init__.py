"""A parser of XML that does not validate, with the interface of Expat."""

from . import errors, model
from ._events import ExpatError
from ._parser import xmlparser as XMLParserType

# The release of Expat whose interface this is.
version_info = (2, 7, 1)
EXPAT_VERSION = "expat_{}.{}.{}".format(*version_info)

XML_PARAM_ENTITY_PARSING_NEVER = 0
XML_PARAM_ENTITY_PARSING_UNLESS_STANDALONE = 1
XML_PARAM_ENTITY_PARSING_ALWAYS = 2

error = ExpatError
features = [("XML_DTD", 0), ("XML_NS", 0), ("XML_GE", 0)]
native_encoding = "UTF-8"

_NEW_DICT = object()


def ErrorString(code, /):
    """Return the message for an error's code."""
    return errors.messages.get(code)


def ParserCreate(encoding=None, namespace_separator=None, intern=_NEW_DICT):
    """Return a parser for one document."""
    for name, value in ("encoding", encoding), ("namespace_separator", namespace_separator):
        if not isinstance(value, str | None):
            found = type(value).__name__
            raise TypeError(f"ParserCreate() argument '{name}' must be str or None, not {found}")
    if len(namespace_separator or "") > 1:
        raise ValueError("namespace_separator must be at most one character, omitted, or None")
    if intern is _NEW_DICT:
        intern = {}
    elif not isinstance(intern, dict | None):
        raise TypeError("intern must be a dictionary")
    return XMLParserType(encoding, namespace_separator, intern)


__all__ = ["errors", "model", "ExpatError", "XMLParserType"]
__all__ += [name for name in dir() if not name.startswith("_") and name not in __all__]
