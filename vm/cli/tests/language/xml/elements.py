import copy
import gc
import pickle
import warnings
import weakref
import xml.etree.ElementTree as ET


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


def tags(elements):
    return "".join(element.tag for element in elements)


root = ET.fromstring("<r k='v'>1<a>2<b/>3</a>4<c/><d>5</d><e/></r>")
print(tags(root), tags(root[::-2]), tags(root.iter()), tags(root.iter("b")), list(root.itertext()))
print(root.findtext("d"), repr(root.findtext("c")), root.findtext("z", 0), tags(root.findall("*/b")))
root[1:3] = [ET.Element("x", {"p": "1"}, q="2")]
root.insert(-1, ET.Element("y"))
del root[::3]
root.append(ET.Comment("not text"))
print(ET.tostring(root), list(root.itertext()))
attempt(lambda: root.remove(ET.Element("x")))
attempt(lambda: root.extend([ET.Element("z"), 1]))
attempt(lambda: root.__setitem__(slice(None, None, 2), []))
attempt(lambda: root[9])
attempt(lambda: delattr(root, "text"))
attempt(lambda: setattr(root, "attrib", []))
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    print(bool(root), bool(root[0]), [it.category.__name__ for it in caught])

# A walk sees children that are added under the element it has just given.
grown = ET.Element("a")
for count, element in enumerate(grown.iter("a")):
    if count < 3:
        ET.SubElement(ET.SubElement(element, "b"), "a")
print(tags(grown.iter()))


class Reversed(ET.Element):
    def __getitem__(self, index):
        return super().__getitem__(-1 - index)


backwards = Reversed("r")
backwards.extend(map(ET.Element, "abc"))
print(tags(backwards))

shared = ET.Element("s")
twice = ET.Element("t")
twice.extend([shared, shared])
for twin in copy.deepcopy(twice), pickle.loads(pickle.dumps(twice)), copy.copy(twice):
    print(twin[0] is twin[1], twin[0] is shared)

shared.append(twice)
watch = weakref.ref(twice)
del twice, shared, twin
gc.collect()
print(watch())

deep = ET.fromstring("<a>" * 200_000 + "</a>" * 200_000)
print(sum(1 for _ in deep.iter()))
del deep
