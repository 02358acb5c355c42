"""A key that takes the slot of a removed one leaves no trace of it."""

for removed, added in (1, 9), (0, 8), (2, 18):
    keys = {removed, 3}
    keys.remove(removed)
    keys.add(added)
    fresh = {added, 3}
    print(keys == fresh, fresh == keys, keys <= fresh, fresh.issuperset(keys), fresh == keys.copy())
    print(frozenset(keys) in {frozenset(fresh)})
