"""Reads a town's streets from XML, finds shortest routes, and plans the rounds of its vans."""

import heapq
import io
import itertools
import math
import random
from dataclasses import dataclass, field
from xml.etree import ElementTree

SIDE = 70


@dataclass(eq=False)
class Junction:
    number: int
    x: float
    y: float
    streets: list[tuple[Junction, float]] = field(default_factory=list, repr=False)

    def __lt__(self, other: Junction) -> bool:
        return self.number < other.number

    def distance_to(self, other: Junction) -> float:
        return math.hypot(self.x - other.x, self.y - other.y)


def draw_map(chance: random.Random) -> bytes:
    town = ElementTree.Element("town")
    for number in range(SIDE * SIDE):
        x, y = (f"{it * 100 + chance.uniform(-30, 30):.1f}" for it in divmod(number, SIDE))
        ElementTree.SubElement(town, "junction", id=str(number), x=x, y=y)
    for start, step in itertools.product(range(SIDE * SIDE), (1, SIDE)):
        if start + step < SIDE * SIDE and (step == SIDE or (start + 1) % SIDE):
            street = ElementTree.SubElement(town, "street", a=str(start), b=str(start + step))
            ElementTree.SubElement(street, "limit").text = chance.choice(["20", "30", "50"])
    return ElementTree.tostring(town)


def read_map(document: bytes) -> list[Junction]:
    junctions = {}
    for _, element in ElementTree.iterparse(io.BytesIO(document)):
        given = element.attrib
        if element.tag == "junction":
            junctions[given["id"]] = Junction(len(junctions), float(given["x"]), float(given["y"]))
        elif element.tag == "street":
            a, b = junctions[given["a"]], junctions[given["b"]]
            seconds = a.distance_to(b) * 3.6 / int(element.findtext("limit", "30"))
            a.streets.append((b, seconds))
            b.streets.append((a, seconds))
    return list(junctions.values())


def times_from(start: Junction) -> dict[Junction, float]:
    settled: dict[Junction, float] = {}
    frontier = [(0.0, start)]
    while frontier:
        elapsed, junction = heapq.heappop(frontier)
        if junction not in settled:
            settled[junction] = elapsed
            for neighbour, seconds in junction.streets:
                if neighbour not in settled:
                    heapq.heappush(frontier, (elapsed + seconds, neighbour))
    return settled


def plan_round(stops: list[Junction]) -> float:
    """Reverses parts of the round for as long as that shortens it."""
    times = {stop: times_from(stop) for stop in stops}

    def duration(route: list[Junction]) -> float:
        return sum(times[a][b] for a, b in itertools.pairwise(route))

    best = [*stops, stops[0]]
    while True:
        cuts = itertools.combinations(range(1, len(best)), 2)
        rival = min((best[:a] + best[a:b][::-1] + best[b:] for a, b in cuts), key=duration)
        if duration(rival) > duration(best) - 1e-6:
            return duration(best)
        best = rival


def main() -> None:
    chance = random.Random(6)
    junctions = read_map(draw_map(chance))
    for van in range(4):
        print(f"van {van}: {plan_round(chance.sample(junctions, 25)) / 60:.1f} minutes")


main()
