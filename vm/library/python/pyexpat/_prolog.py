"""The grammar of all that is outside the root element.

Each rule is a generator that is sent tokens, so parsing can pause anywhere for more input.
"""

import re

from _xml_lexer import is_name

from . import model
from ._entities import Entity, collapse_spaces
from ._events import Malformed

_PUBLIC_ID = re.compile(r"[-a-zA-Z0-9 \r\n'()+,./:=?;!*#@$_%]*")
_QUANTIFIERS = {"?": model.XML_CQUANT_OPT, "*": model.XML_CQUANT_REP, "+": model.XML_CQUANT_PLUS}
_PLAIN_MODELS = {"EMPTY": model.XML_CTYPE_EMPTY, "ANY": model.XML_CTYPE_ANY}
_ATTRIBUTE_TYPES = {"CDATA", "ID", "IDREF", "IDREFS", "ENTITY", "ENTITIES", "NMTOKEN", "NMTOKENS"}
_PREDEFINED = {"lt", "gt", "amp", "apos", "quot"}


def _require(condition):
    if not condition:
        raise Malformed("SYNTAX")


def _quantified(word):
    quantifier = _QUANTIFIERS.get(word[-1:], model.XML_CQUANT_NONE)
    return word[:-1] if quantifier else word, quantifier


class Prolog:
    def __init__(self, parser, is_external):
        self.parser, self.definitions = parser, parser._definitions
        self.is_external = is_external
        self.is_between_declarations = True
        # The tokens of a declaration that has a handler are kept from the default handler.
        self.is_handled = False
        self.kind = self.text = None

    def document(self):
        yield from self.miscellany()
        if (self.kind, self.text) == ("declaration", "DOCTYPE"):
            yield from self.doctype()
            yield from self.miscellany()
        elif self.kind == "root":
            self.read_external_subset(None, None)
        _require(self.kind == "root")

    def epilog(self):
        yield from self.miscellany()
        raise Malformed("JUNK_AFTER_DOC_ELEMENT")

    def miscellany(self):
        """Reads up to a token that is not a space, a comment or an instruction."""
        parser = self.parser
        while True:
            self.kind, self.text, data = yield
            if self.kind == "space":
                parser._pass_on()
            elif self.kind == "comment":
                parser._report(parser.CommentHandler, self.text)
            elif self.kind == "instruction" and not (self.text == "xml" and parser._has_root):
                parser._instruction(self.text, data)
            else:
                return

    def begin(self, handler):
        self.is_handled = handler is not None
        self.pass_on()

    def pass_on(self):
        if not self.is_handled:
            self.parser._pass_on()

    def advance(self):
        """Reads the next token in a declaration. Returns its text, unless it is a literal."""
        while True:
            self.kind, self.text, _ = yield
            if self.kind == "parameter":
                if not self.is_external:
                    raise Malformed("PARAM_ENTITY_REF")
                self.parameter_reference()
                continue
            self.pass_on()
            if self.kind != "space":
                return self.text if self.kind in ("word", "symbol") else ""

    def expect(self, text):
        _require((yield from self.advance()) == text)

    def name(self):
        _require(is_name((yield from self.advance())))
        return self.text

    def literal(self):
        yield from self.advance()
        _require(self.kind == "literal")
        return self.text

    def public_id(self):
        text = yield from self.literal()
        if (valid := _PUBLIC_ID.match(text).end()) < len(text):
            self.parser._source.skip(1 + valid)
            raise Malformed("PUBLICID")
        return " ".join(text.split())

    def external_id(self, keyword):
        _require(keyword in ("SYSTEM", "PUBLIC"))
        public_id = (yield from self.public_id()) if keyword == "PUBLIC" else None
        return (yield from self.literal()), public_id

    def check_standalone(self):
        if not self.definitions.is_standalone:
            self.parser._consult(self.parser.NotStandaloneHandler, "NOT_STANDALONE")

    def doctype(self):
        parser, system_id, public_id = self.parser, None, None
        self.begin(parser.StartDoctypeDeclHandler)
        name = yield from self.name()
        following = yield from self.advance()
        if following not in ("[", ">"):
            system_id, public_id = yield from self.external_id(following)
            self.definitions.may_be_incomplete = True
            if not parser._reads_parameters():
                self.check_standalone()
            following = yield from self.advance()
        _require(following in ("[", ">"))
        has_subset = int(following == "[")
        parser._notify(parser.StartDoctypeDeclHandler, name, system_id, public_id, has_subset)
        if has_subset:
            yield from self.declarations()
            self.begin(parser.StartDoctypeDeclHandler)
            yield from self.expect(">")
        self.read_external_subset(system_id, public_id)
        parser._notify(parser.EndDoctypeDeclHandler)

    def read_external_subset(self, system_id, public_id):
        parser, definitions = self.parser, self.definitions
        if system_id is None and not parser._uses_foreign_dtd:
            return
        if parser._reads_parameters() and parser.ExternalEntityRefHandler is not None:
            was_incomplete, definitions.may_be_incomplete = definitions.may_be_incomplete, True
            if self.read_external(Entity(None, location=(parser._base, system_id, public_id))):
                self.check_standalone()
            else:
                definitions.may_be_incomplete = was_incomplete

    def read_external(self, entity):
        """Returns whether the handler parsed the entity."""
        self.definitions.has_read_external = False
        self.parser._read_external(entity, None)
        return self.definitions.has_read_external

    def parameter_reference(self):
        parser, definitions = self.parser, self.definitions
        definitions.may_be_incomplete = True
        entity, was_read = definitions.parameters.get(self.text), False
        if not parser._reads_parameters():
            parser._pass_on()
        elif entity is None:
            if definitions.is_standalone and not self.is_external:
                raise Malformed("UNDEFINED_ENTITY")
            definitions.accepts_declarations = definitions.is_standalone
            return parser._report(parser.SkippedEntityHandler, self.text, 1)
        elif entity.text is not None:
            return parser._enter_entity(entity, entity.text, is_content=False)
        elif parser.ExternalEntityRefHandler is None:
            parser._pass_on()
        else:
            was_read = self.read_external(entity)
        if not was_read:
            definitions.accepts_declarations = definitions.is_standalone
        self.check_standalone()

    def external_subset(self):
        yield from self.declarations()
        raise Malformed("SYNTAX")

    def declarations(self, is_nested=False):
        """Reads up to a closing bracket."""
        rules = {
            "ATTLIST": self.attribute_list,
            "ELEMENT": self.element,
            "ENTITY": self.entity,
            "NOTATION": self.notation,
        }
        while True:
            self.is_between_declarations = not is_nested
            yield from self.miscellany()
            if self.kind == "parameter":
                self.parameter_reference()
                continue
            self.is_between_declarations = False
            if self.kind == "declaration" and self.text in rules:
                yield from rules[self.text]()
            elif (self.kind, self.text) == ("symbol", "<![") and self.is_external:
                yield from self.conditional_section()
            else:
                return _require((self.kind, self.text) == ("symbol", "]"))

    def conditional_section(self):
        self.begin(None)
        keyword = yield from self.advance()
        _require(keyword in ("INCLUDE", "IGNORE"))
        yield from self.expect("[")
        if keyword == "INCLUDE":
            yield from self.declarations(is_nested=True)
            self.begin(None)
            yield from self.expect("]")
            yield from self.expect(">")
            return
        self.parser._source.ignore_section()
        yield
        self.parser._pass_on()

    def notation(self):
        parser = self.parser
        self.begin(parser.NotationDeclHandler)
        name = yield from self.name()
        keyword = yield from self.advance()
        _require(keyword in ("SYSTEM", "PUBLIC"))
        public_id = (yield from self.public_id()) if keyword == "PUBLIC" else None
        system_id, following = None, (yield from self.advance())
        if self.kind == "literal":
            system_id, following = self.text, (yield from self.advance())
        _require(following == ">" and (system_id, public_id) != (None, None))
        parser._notify(parser.NotationDeclHandler, name, parser._base, system_id, public_id)

    def entity(self):
        parser, definitions = self.parser, self.definitions
        self.begin(parser.EntityDeclHandler if definitions.accepts_declarations else None)
        name = yield from self.advance()
        if is_parameter := name == "%":
            name = yield from self.advance()
        _require(is_name(name))
        keyword = yield from self.advance()
        text = system_id = public_id = notation = None
        if self.kind == "literal":
            text = definitions.entity_value(self.text, self.is_external or parser._expansions)
        else:
            system_id, public_id = yield from self.external_id(keyword)
        following = yield from self.advance()
        if following == "NDATA" and text is None and not is_parameter:
            notation = yield from self.name()
            following = yield from self.advance()
        _require(following == ">")
        location = parser._base, system_id, public_id
        if not definitions.accepts_declarations or name in _PREDEFINED and not is_parameter:
            return
        if not definitions.declare(Entity(name, text, location, notation), is_parameter):
            return
        if notation is not None and parser.UnparsedEntityDeclHandler is not None:
            parser._notify(parser.UnparsedEntityDeclHandler, name, *location, notation)
        else:
            details = name, int(is_parameter), text, *location, notation
            parser._notify(parser.EntityDeclHandler, *details)

    def attribute_list(self):
        parser, definitions = self.parser, self.definitions
        self.begin(parser.AttlistDeclHandler if definitions.accepts_declarations else None)
        element = yield from self.name()
        while (name := (yield from self.advance())) != ">":
            _require(is_name(name))
            kind = yield from self.attribute_type()
            keyword, default = (yield from self.advance()), None
            if keyword not in ("#REQUIRED", "#IMPLIED"):
                _require(keyword == "#FIXED" or self.kind == "literal")
                default = (yield from self.literal()) if keyword else self.text
            if not definitions.accepts_declarations:
                continue
            if default is not None:
                default = definitions.attribute_value(default)
                default = default if kind == "CDATA" else collapse_spaces(default)
            declared = definitions.attributes.setdefault(element, {})
            declared.setdefault(name, (kind == "CDATA", default))
            is_required = int(keyword in ("#REQUIRED", "#FIXED"))
            parser._notify(parser.AttlistDeclHandler, element, name, kind, default, is_required)

    def attribute_type(self):
        keyword = yield from self.advance()
        if keyword in _ATTRIBUTE_TYPES:
            return keyword
        parts = [keyword]
        if keyword == "NOTATION":
            parts.append((yield from self.advance()))
        _require(parts[-1] == "(")
        while parts[-1] != ")":
            parts += [(yield from self.advance()), (yield from self.advance())]
            _require(parts[-2] and is_name("_" + parts[-2]) and parts[-1] in ("|", ")"))
        return "".join(parts)

    def element(self):
        parser = self.parser
        self.begin(parser.ElementDeclHandler)
        name = yield from self.name()
        first = yield from self.advance()
        if first in _PLAIN_MODELS:
            content = _PLAIN_MODELS[first], model.XML_CQUANT_NONE, None, ()
        else:
            _require(first == "(")
            first = yield from self.advance()
            content = yield from self.mixed() if first == "#PCDATA" else self.group(first)
        yield from self.expect(">")
        parser._notify(parser.ElementDeclHandler, name, content)

    def mixed(self):
        names = []
        while (following := (yield from self.advance())) == "|":
            name = yield from self.name()
            names.append((model.XML_CTYPE_NAME, model.XML_CQUANT_NONE, name, ()))
        _require(following == ")*" or following == ")" and not names)
        return model.XML_CTYPE_MIXED, _quantified(following)[1], None, tuple(names)

    def group(self, first):
        parts, connector = [], None
        while True:
            if first == "(":
                parts.append((yield from self.group((yield from self.advance()))))
            else:
                name, quantifier = _quantified(first)
                _require(is_name(name))
                parts.append((model.XML_CTYPE_NAME, quantifier, name, ()))
            following, quantifier = _quantified((yield from self.advance()))
            if following == ")":
                kind = model.XML_CTYPE_CHOICE if connector == "|" else model.XML_CTYPE_SEQ
                return kind, quantifier, None, tuple(parts)
            _require(following in ("|", ",") and connector in (None, following))
            connector, first = following, (yield from self.advance())
