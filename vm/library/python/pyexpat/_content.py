"""The meaning of the tokens from the root element on."""

from _xml_lexer import Lexer

from ._entities import collapse_spaces
from ._events import Events, Malformed

# Separates the bindings and the open entities in the context of an external entity.
CONTEXT_SEPARATOR = "\f"


class Content(Events):
    __slots__ = ("_definitions", "_elements", "_expansions", "_namespaces", "_names")

    def __init__(self, parent, definitions, namespaces, names):
        super().__init__(parent)
        self._definitions, self._namespaces, self._names = definitions, namespaces, names
        # For each open element: its name as written and as reported, and the prefixes it binds.
        self._elements = []
        # For each open entity: itself, the lexer that referred to it, and the depth there.
        self._expansions = []

    def _shared(self, name):
        return name if self._names is None else self._names.setdefault(name, name)

    def _start_element(self, written, attributes, is_empty):
        for key, value in attributes.items():
            if "&" in value:
                attributes[key] = self._definitions.attribute_value(value)
        defaults = self._apply_declarations(written, attributes)
        name, prefixes = written, ()
        if self._namespaces is not None:
            prefixes = self._bind_prefixes(attributes) + self._bind_prefixes(defaults)
            name = self._shared(self._namespaces.expand(name, self._namespace_prefixes))
            attributes, defaults = self._expand_names(attributes), self._expand_names(defaults)
        if defaults and not self._specified_attributes:
            attributes = attributes | {
                key: defaults[key] for key in defaults if key not in attributes
            }
        self._elements.append((written, name, prefixes))
        if self.StartElementHandler is not None:
            if self._ordered_attributes:
                attributes = [part for item in attributes.items() for part in item]
            self._flush()
            self.StartElementHandler(name, attributes)
        elif not is_empty or self.EndElementHandler is None:
            self._pass_on()
        if is_empty:
            self._close_element()

    def _apply_declarations(self, element, attributes):
        """Normalizes the attributes by their types, and returns the defaults of the others."""
        declared = self._definitions.attributes.get(element)
        if declared is None:
            return ()
        defaults = {}
        for key, (is_cdata, default) in declared.items():
            if key not in attributes:
                if default is not None:
                    defaults[key] = default
            elif not is_cdata:
                attributes[key] = collapse_spaces(attributes[key])
        return defaults

    def _bind_prefixes(self, attributes):
        prefixes = []
        for key in [key for key in attributes if key == "xmlns" or key.startswith("xmlns:")]:
            prefix, uri = key[6:] or None, attributes.pop(key)
            self._namespaces.bind(prefix, uri)
            self._notify(self.StartNamespaceDeclHandler, prefix, uri or None)
            prefixes.append(prefix)
        return prefixes

    def _expand_names(self, attributes):
        prefixed = [key for key in attributes if ":" in key]
        if not prefixed:
            return attributes
        expand = self._namespaces.expand
        if len({expand(key, False) for key in prefixed}) < len(prefixed):
            raise Malformed("DUPLICATE_ATTRIBUTE")
        return {
            self._shared(expand(key, self._namespace_prefixes)) if ":" in key else key: value
            for key, value in attributes.items()
        }

    def _end_element(self, written):
        if len(self._elements) == (self._expansions[-1][2] if self._expansions else 0):
            raise Malformed("ASYNC_ENTITY")
        if self._elements[-1][0] != written:
            self._source.skip(len("</"))
            raise Malformed("TAG_MISMATCH")
        if self.EndElementHandler is None:
            self._pass_on()
        self._close_element(is_empty=False)

    def _close_element(self, is_empty=True):
        _, name, prefixes = self._elements.pop()
        if self.EndElementHandler is not None:
            if is_empty and self.StartElementHandler is not None:
                self._source.skip(len(self._source.written()))
            self._flush()
            self.EndElementHandler(name)
        for prefix in reversed(prefixes):
            self._namespaces.unbind(prefix)
            self._notify(self.EndNamespaceDeclHandler, prefix)

    def _instruction(self, target, data):
        if target == "xml":
            raise Malformed("MISPLACED_XML_PI")
        self._report(self.ProcessingInstructionHandler, target, data)

    def _reference(self, name):
        entity = self._definitions.find(name)
        if entity is None or entity.text is not None and not self._expands_entities:
            self._report(self.SkippedEntityHandler, name, 0)
        elif entity.text is not None:
            self._enter_entity(entity, entity.text, is_content=True)
        elif self.ExternalEntityRefHandler is None:
            self._pass_on()
        else:
            bindings = self._namespaces.bindings() if self._namespaces else {}
            context = [f"{prefix or ''}={uri}" for prefix, uri in bindings.items()]
            self._read_external(entity, CONTEXT_SEPARATOR.join([*context, name]))

    def _read_external(self, entity, context):
        handler = self.ExternalEntityRefHandler
        self._definitions.open(entity)
        try:
            self._consult(handler, "EXTERNAL_ENTITY_HANDLING", context, *entity.location)
        finally:
            entity.is_open = False

    def _enter_entity(self, entity, text, is_content):
        self._definitions.open(entity)
        self._expansions.append((entity, self._source, len(self._elements)))
        self._source = Lexer(self._names)
        self._source.read_content(is_content)
        self._source.feed(text, True)

    def _leave_entity(self):
        entity, outer, depth = self._expansions.pop()
        if self._source.unread():
            raise Malformed("UNCLOSED_TOKEN")
        if len(self._elements) != depth:
            raise Malformed("ASYNC_ENTITY")
        entity.is_open, self._source = False, outer
