"""Code with more locals, names and constants than fit in an op."""

COUNT = 66_000
scope = {}
assignments = "".join(f" v{n} = {n + 1000}\n" for n in range(COUNT))
last = f"v{COUNT - 1}"
exec(
    f"""
def many_locals(flag):
{assignments}
 if flag: del {last}
 try:
  return [{last} + v0 for v1 in range(3)], f"{{v2:>6}}"
 except UnboundLocalError as error:
  return str(error)
""",
    scope,
)
print([scope["many_locals"](n == 3) for n in range(4)])


class Box:
    pass


names = "".join(f"   box.a{n}\n" for n in range(COUNT))
exec(
    f"""
def many_names(box, never):
 total = 0
 for turn in range(4):
  if never:
{names}
  box.late = turn
  total += box.late + len(late_global)
 return total
late_global = "abc"
""",
    scope,
)
print([scope["many_names"](Box(), False) for _ in range(3)])
