from xml.parsers import expat

FILES = {
    "dtd": "<!ENTITY % part SYSTEM 'part'><!ENTITY whole 'a%part;c'>",
    "part": "b",
}


def listen(parser):
    def read(context, base, system_id, public_id):
        return listen(parser.ExternalEntityParserCreate(context)).Parse(FILES[system_id], True)

    parser.ExternalEntityRefHandler = read
    parser.CharacterDataHandler = print
    return parser


parser = listen(expat.ParserCreate())
parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
parser.Parse("<!DOCTYPE r SYSTEM 'dtd'><r>&whole;</r>", True)

# Entities nest without the native stack.
chain = "".join(f"<!ENTITY e{n + 1} '&e{n};'>" for n in range(50_000))
parser = listen(expat.ParserCreate())
parser.StartElementHandler = print
parser.Parse(f"<!DOCTYPE r [<!ENTITY e0 'end'>{chain}]><r k='&e50000;'>&e50000;</r>", True)

# A long namespace that every attribute repeats is refused, as an exponential entity is.
names = " ".join(f"p:a{n}=''" for n in range(2000))
parser = expat.ParserCreate(namespace_separator=" ")
parser.SetAllocTrackerActivationThreshold(1 << 20)
try:
    parser.Parse(f"<r xmlns:p='{'u' * 10_000}' {names}/>", True)
except expat.ExpatError as error:
    print(expat.ErrorString(error.code))

parser, seen = expat.ParserCreate(), []
parser.DefaultHandler = seen.append
parser.UnparsedEntityDeclHandler = lambda *details: seen.append(details)
parser.Parse("<!DOCTYPE r [<!ENTITY u SYSTEM 's' NDATA n><!ENTITY e 'v'>]><r>&e;&lt;</r>", True)
print(seen)
