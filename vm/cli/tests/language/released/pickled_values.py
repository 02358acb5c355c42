"""Values still load that were pickled when decimal, zoneinfo and ElementTree were all Python."""
import pathlib
import pickle
import xml.etree.ElementTree as tree
import zoneinfo

folder = pathlib.Path(__file__).parent
price, context, moment, element = pickle.loads((folder / "values.pickle").read_bytes())
print(repr(price), context, moment.isoformat(), moment.tzinfo, tree.tostring(element), sep="\n")

with open(folder / "decimals_and_zones.pickle", "rb") as file:
    for protocol in 0, 2, 5:
        *values, cached, uncached, time = pickle.load(file)
        print(values, repr(time), repr(uncached))
        print(cached is zoneinfo.ZoneInfo("UTC"), uncached is cached)
