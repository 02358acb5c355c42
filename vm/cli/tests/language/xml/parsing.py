import io
import plistlib
import xml.dom.minidom
import xml.etree.ElementTree as ET
import xml.sax
import xmlrpc.client
from xml.parsers import expat

DOCUMENT = """<?xml version="1.0" encoding="{}"?>\r
<!DOCTYPE shop [
  <!ELEMENT shop (item+, (note | gap)?)>
  <!ATTLIST item size (s|m) "m" tags NMTOKENS #IMPLIED>
  <!ENTITY owner "Zo&#235; &amp; <b>Co</b>">
  <!ENTITY city "K&#246;ln">
]>
<shop xmlns="urn:s" xmlns:p="urn:p"><!-- stock -->
  <item p:id="1" tags=" a\n b " at="&city;&#10;">café &owner;</item>
  <item><![CDATA[<raw>\r\n]]]></item><?audit later?><gap/>
</shop>
"""


def events(chunks):
    parser, seen = expat.ParserCreate(namespace_separator=" "), []
    for name in dir(parser):
        if name.endswith("Handler") and not name.startswith(("Default", "Character", "XmlDecl")):
            setattr(parser, name, lambda *details, name=name: seen.append((name[:-7], *details)))
    parser.CharacterDataHandler = lambda text: seen.extend(text)
    for chunk in chunks:
        parser.Parse(chunk)
    parser.Parse(b"", True)
    return seen


whole = events([DOCUMENT.format("utf-8")])
print(*(event for event in whole if isinstance(event, tuple)), sep="\n")
for encoding in "utf-8", "utf-16", "iso-8859-1", "cp1252":
    data = DOCUMENT.format(encoding).encode(encoding)
    print(encoding, events([data]) == events(data[at : at + 1] for at in range(len(data))) == whole)
print(events([b"\xef\xbb\xbf" + DOCUMENT.format("utf-8").encode()]) == whole)

print(ET.tostring(ET.fromstring(DOCUMENT.format("utf-8")), "unicode"))
print(xml.dom.minidom.parseString(DOCUMENT.format("utf-8")).toxml())


class Places(xml.sax.ContentHandler):
    def startElement(self, name, attributes):
        print(name, self._locator.getLineNumber(), self._locator.getColumnNumber(), end="; ")


xml.sax.parse(io.BytesIO(DOCUMENT.format("utf-8").encode()), Places())
print()
record = {"name": "a<b", "sizes": [1, 2.5, True], "raw": b"\0\1"}
print(plistlib.loads(plistlib.dumps(record)))
print(xmlrpc.client.loads(xmlrpc.client.dumps((record,), "put"), use_builtin_types=True))

for broken in [
    b"",
    b"text",
    b"<a>",
    b"<a",
    b"<a>\n<b></a>",
    b"<a x='1' x='2'/>",
    b"<a x=1/>",
    b"<a x='<'/>",
    b"<a/><b/>",
    b"<a>&nope;</a>",
    b"<a>&#0;</a>",
    b"<a>a & b</a>",
    b"<a>]]></a>",
    b"<a>\xff</a>",
    b"<a>\xc3",
    b"<a>\x01</a>",
    b"<a><![CDATA[x",
    b"<a><!-- a -- b --></a>",
    b"<p:a/>",
    b" <?xml version='1.0'?><a/>",
    b"<?xml version='1.0' encoding='utf-16'?><a/>",
    b"<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>",
    b"<!DOCTYPE a [<!ENTITY e '<b>'>]><a>&e;</b></a>",
    b"<!DOCTYPE a [<!ELEMENT a (b,c|d)>]><a/>",
]:
    try:
        expat.ParserCreate(namespace_separator=" ").Parse(broken, True)
    except expat.ExpatError as error:
        print(broken, error.code, error)

laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
for use in "<a>&e12;</a>", "<a b='&e12;'/>":
    try:
        expat.ParserCreate().Parse(f'<!DOCTYPE a [<!ENTITY e0 "{"ha" * 500}">{laughs}]>{use}', True)
    except expat.ExpatError as error:
        print(expat.ErrorString(error.code))

FILES = {
    "a.dtd": "<!ENTITY % on 'INCLUDE'><![%on;[<!ENTITY in 'yes'>]]><![IGNORE[ ' <![ ]]> ]]>"
    "<!ENTITY part SYSTEM 'part.xml'>",
    "part.xml": "<?xml encoding='utf-8'?>&in;<b/>",
}


def read_external(context, base, system_id, public_id):
    return parser.ExternalEntityParserCreate(context).Parse(FILES[system_id], True)


parser = expat.ParserCreate()
parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
parser.ExternalEntityRefHandler = read_external
parser.CharacterDataHandler = parser.EndElementHandler = print
parser.Parse("<!DOCTYPE a SYSTEM 'a.dtd'><a>&part;</a>", True)
