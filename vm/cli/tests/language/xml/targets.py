import io
import xml.etree.ElementTree as ET

DOCUMENT = """<!DOCTYPE r PUBLIC "pub" "sys"><!--0--><r xmlns="urn:a" xmlns:p="urn:p" p:k="v">a
b<!--1-->c<?go now?>&own;<p:e/></r>"""


class Recorder:
    def __getattr__(self, name):
        return lambda *details: print(name, details)


class Shouting(ET.TreeBuilder):
    def data(self, text):
        super().data(text.upper())


class Tagged(ET.Element):
    pass


def parse(target):
    parser = ET.XMLParser(target=target)
    parser.entity["own"] = "mine"
    for character in DOCUMENT:
        parser.feed(character)
    return parser.close()


parse(Recorder())
for builder in Shouting(), ET.TreeBuilder(insert_comments=True, insert_pis=True), ET.TreeBuilder(Tagged):
    root = parse(builder)
    print(type(root).__name__, ET.tostring(root))

events = "start", "end", "start-ns", "end-ns", "comment", "pi"
for event, subject in ET.iterparse(io.StringIO(DOCUMENT.replace("&own;", "")), events):
    print(event, ET.tostring(subject) if ET.iselement(subject) else subject)

for broken in DOCUMENT, "<a>\n<b></a>", "", "<?xml version='2.0'?><a/>":
    try:
        ET.fromstring(broken)
    except ET.ParseError as error:
        print(error, error.code, error.position)

# A token that spans many pieces, and text that spans the parser's own.
parser = ET.XMLParser()
for piece in ["<a b='", *["x" * 50] * 100_000, "'>", "é\r\n" * 1_000_000, "</a>"]:
    parser.feed(piece)
root = parser.close()
print(len(root.get("b")), root.text == "é\n" * 1_000_000)
