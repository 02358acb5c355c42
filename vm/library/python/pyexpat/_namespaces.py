"""The prefixes that are in scope, and the names that they stand for."""

from ._events import Malformed

_XML = "http://www.w3.org/XML/1998/namespace"
_XMLNS = "http://www.w3.org/2000/xmlns/"
_URI_PUNCTUATION = "-._~%!$&'()*+,;=:/?#[]@"


class Namespaces:
    def __init__(self, separator):
        self.separator = separator
        # For each prefix, or None for the default, its namespaces from the outermost.
        self._scopes = {"xml": [_XML]}

    def bind(self, prefix, uri):
        if prefix is not None and not uri:
            raise Malformed("UNDECLARING_PREFIX")
        if prefix == "xmlns":
            raise Malformed("RESERVED_PREFIX_XMLNS")
        separator = self.separator
        if separator in uri and not separator.isalnum() and separator not in _URI_PUNCTUATION:
            raise Malformed("SYNTAX")
        if prefix == "xml" and uri != _XML:
            raise Malformed("RESERVED_PREFIX_XML")
        if prefix != "xml" and uri in (_XML, _XMLNS):
            raise Malformed("RESERVED_NAMESPACE_URI")
        self._scopes.setdefault(prefix, []).append(uri)

    def unbind(self, prefix):
        self._scopes[prefix].pop()
        if not self._scopes[prefix]:
            del self._scopes[prefix]

    def bindings(self):
        return {prefix: uris[-1] for prefix, uris in self._scopes.items()}

    def expand(self, name, shows_prefix):
        if ":" not in name:
            uris = self._scopes.get(None)
            return uris[-1] + self.separator + name if uris and uris[-1] else name
        prefix, _, local = name.partition(":")
        if not prefix or not local or ":" in local:
            raise Malformed("INVALID_TOKEN")
        if prefix not in self._scopes:
            raise Malformed("UNBOUND_PREFIX")
        full = self._scopes[prefix][-1] + self.separator + local
        return full + self.separator + prefix if shows_prefix else full
