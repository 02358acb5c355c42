"""Whatever takes the last of the address space, the program gets MemoryError and can go on."""
import resource

with open("/proc/self/statm") as counts:
    mapped = int(counts.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (60 << 20), resource.getrlimit(resource.RLIMIT_AS)[1]))


def hoard(make):
    kept = None
    try:
        while True:
            kept = (kept, make())
    except MemoryError:
        del kept
        return "MemoryError"


text, numbers = "x" * 300_000, list(range(2000))
for make in (
    lambda: text * 5,
    lambda: text.upper(),
    lambda: text[1:],
    lambda: numbers[:],
    lambda: dict.fromkeys(numbers),
    lambda: set(numbers),
    lambda: [[] for _ in range(100)],
):
    print(hoard(make))
