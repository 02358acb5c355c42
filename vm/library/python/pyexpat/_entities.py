"""What a DTD has declared, and the expansion of entities within a budget."""

import re

from _xml_lexer import reference

from ._events import Malformed

_REFERENCE = re.compile(r"&([^&;]*);")
_BEFORE_REFERENCES = re.compile(r"(&[^&;]*;?|<)")
_BEFORE_ANY_REFERENCES = re.compile(r"(&[^&;]*;?|%[^%;]*;?)")
_BLANKS = str.maketrans("\t\n\r", "   ")


class Entity:
    def __init__(self, name, text=None, location=(None, None, None), notation=None):
        self.name = name
        # None for an external entity, whose location is the base, system id and public id.
        self.text = text
        self.location = location
        self.notation = notation
        self.is_open = False


class Definitions:
    """Shared by the parser of a document and those of its external entities."""

    def __init__(self):
        self.general = {}
        self.parameters = {}
        # By element and then attribute: whether it is CDATA, and the default or None.
        self.attributes = {}
        self.is_standalone = False
        self.may_be_incomplete = False
        self.has_read_external = False
        # Declarations after an entity that was not read might have been overridden by it.
        self.accepts_declarations = True
        self.bytes_read = self.bytes_expanded = 0
        self.activation_threshold = 8 * 1024 * 1024
        self.maximum_amplification = 100.0
        self._sizes = {}

    def declare(self, entity, is_parameter):
        """Returns whether this is the first declaration, which is the one that counts."""
        self._sizes.clear()
        table = self.parameters if is_parameter else self.general
        return table.setdefault(entity.name, entity) is entity

    def find(self, name):
        """Returns None for an entity that an unread part of the DTD may declare."""
        entity = self.general.get(name)
        if entity is None:
            if self.is_standalone or not self.may_be_incomplete:
                raise Malformed("UNDEFINED_ENTITY")
        elif entity.notation is not None:
            raise Malformed("BINARY_ENTITY_REF")
        elif entity.text is not None:
            # Looking ahead refuses an exponential entity before any of it is expanded.
            self._check_budget(self._full_size(entity))
        return entity

    def open(self, entity):
        if entity.is_open:
            raise Malformed("RECURSIVE_ENTITY_REF")
        entity.is_open = True
        self.charge(len(entity.text or ""))

    def charge(self, size):
        self._check_budget(size)
        self.bytes_expanded += size

    def _check_budget(self, more):
        total = self.bytes_read + self.bytes_expanded + more
        allowed = self.maximum_amplification * max(self.bytes_read, 1)
        if total >= self.activation_threshold and total > allowed:
            raise Malformed("AMPLIFICATION_LIMIT_BREACH")

    def _full_size(self, entity):
        sizes, unsized = self._sizes, [(entity, None)]
        while unsized:
            current, parts = unsized.pop()
            if parts is not None:
                sizes[current] += sum(sizes[part] for part in parts)
            elif current not in sizes:
                sizes[current] = len(current.text or "")
                names = _REFERENCE.findall(current.text or "")
                parts = [self.general[name] for name in names if name in self.general]
                unsized += [(current, parts), *((part, None) for part in parts)]
        return sizes[entity]

    def _expand(self, text, splitter, replace):
        """`replace` turns each piece into text, or into an entity and the text to read for it."""
        pieces, stack = [], [(None, iter(splitter.split(text)))]
        while stack:
            for piece in stack[-1][1]:
                piece = replace(piece)
                if not isinstance(piece, str):
                    self.open(piece[0])
                    stack.append((piece[0], iter(splitter.split(piece[1]))))
                    break
                pieces.append(piece)
            else:
                if entity := stack.pop()[0]:
                    entity.is_open = False
        return "".join(pieces)

    def attribute_value(self, text):
        return self._expand(text.translate(_BLANKS), _BEFORE_REFERENCES, self._attribute_piece)

    def _attribute_piece(self, piece):
        if piece == "<":
            raise Malformed("INVALID_TOKEN")
        if not piece.startswith("&"):
            return piece
        kind, text = _checked_reference(piece)
        if kind == "text":
            return text
        entity = self.find(text)
        if entity is None:
            return ""
        if entity.text is None:
            raise Malformed("ATTRIBUTE_EXTERNAL_ENTITY_REF")
        return entity, entity.text.translate(_BLANKS)

    def entity_value(self, text, allows_parameters):
        def replace(piece):
            if not piece.startswith(("&", "%")):
                return piece
            _, text = _checked_reference("&" + piece[1:])
            if piece.startswith("&"):
                return text if piece.startswith("&#") else piece
            if not allows_parameters:
                raise Malformed("PARAM_ENTITY_REF")
            entity = self.parameters.get(piece[1:-1])
            if entity is None:
                self.accepts_declarations = self.is_standalone
                return ""
            if entity.text is None:
                raise NotImplementedError(f"the external entity {piece} in an entity's value")
            return entity, entity.text

        return self._expand(text, _BEFORE_ANY_REFERENCES, replace)


def _checked_reference(written):
    kind, text, _ = reference(written)
    if kind == "error":
        raise Malformed(text)
    return kind, text


def collapse_spaces(value):
    return " ".join(filter(None, value.split(" ")))
