"""ElementTree's own Element class pickles its `__dict__`, with whatever a program put there."""

import copy
import pickle
import xml.etree.ElementTree as ET
from typing import Any

module: Any = ET
native, module.Element = module.Element, module._Element_Py
root = module.Element("r", k="v")
root.text = "t"
root.append(module.Element("c"))
root[0].parent = root
pickles = [pickle.dumps(root, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
module.Element = native

loaded = [pickle.loads(data) for data in pickles]
for tree in *loaded, copy.deepcopy(loaded[0]), pickle.loads(pickle.dumps(loaded[0])):
    print(type(tree) is native, ET.tostring(tree, "unicode"), tree[0].parent is tree)
child = loaded[0][0]
child.parent, child.text = None, "new"
print(child.parent, ET.tostring(child, "unicode"))
del child.parent
print(hasattr(child, "parent"))
