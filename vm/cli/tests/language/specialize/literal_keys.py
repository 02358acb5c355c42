# A subscript by a literal remembers where its key was, and a display of literal names looks for none.
def price(row):
    return row["price"]


def record(first, second):
    return {"name": first, "price": second}


def repeated(first, second):
    return {"price": first, "name": 0, "price": second}


moved = record(1, 2)
moved["price"] = moved.pop("price") + 1
rows = [record("a", 1), {"price": 2}, moved, {"".join(["pri", "ce"]): 4}, repeated(0, 5)]
print(sum(price(row) for _ in range(10_000) for row in rows))
print([repeated(index, -index) for index in range(20)][-1], [record(index, []) for index in range(20)][-1])
del rows[0]["price"]
for row in [rows[0], {}, {"name": 1, "cost": 2}]:
    try:
        price(row)
    except KeyError as error:
        print("missing", error)
