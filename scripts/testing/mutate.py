"""Random damage to bytes."""

from random import Random

MOST_BYTES = 4096
EDGES = [0, 1, 2, 0x7F, 0x80, 0xFF, 0x7FFF, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1]


def mutate(random: Random, data: bytes, donor: bytes, unit: int) -> bytes:
    """Edits `data` in a few places, in multiples of `unit` bytes, perhaps with parts of `donor`."""
    result = bytearray(data)
    for _ in range(random.choice((1, 1, 1, 2, 3, 6))):
        start = random.randrange(len(result) // unit + 1) * unit
        size = random.choice((1, 1, 1, 2, 3, 4, 8, 30)) * unit
        source = random.randrange(len(donor) // unit + 1) * unit
        piece = donor[source : source + size]
        match random.randrange(9):
            case 0:
                del result[start : start + size]
            case 1:
                result[start:start] = piece
            case 2 | 3:
                result[start : start + len(piece)] = piece
            case 4:
                result[start:start] = piece * random.choice((2, 3, 20, 300))
            case 5:
                width = max(unit, random.choice((1, 2, 4, 8)))
                edge = random.choice(EDGES) % 256**width
                result[start : start + width] = edge.to_bytes(width, "little")
            case 6 if result:
                result[random.randrange(len(result))] = random.randrange(256)
            case _ if result:
                index = random.randrange(len(result))
                result[index] = (result[index] + random.choice((-2, -1, 1, 2))) % 256
    return bytes(result[:MOST_BYTES])
