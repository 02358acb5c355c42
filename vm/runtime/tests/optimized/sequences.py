from array import array
from math import sin


def dot(weights, inputs):
    total = 0.0
    for index, weight in enumerate(weights):
        total += weight * inputs[index]
    return total


def wave(samples, marks):
    for index in range(len(samples)):
        samples[index] = sin(samples[index])
        marks[index] = 1


def flip(stack, depths):
    for depth in depths:
        stack[: depth + 1] = stack[depth::-1]


def singles(records):
    count = 0
    for record in records:
        tags = record["tags"]
        if len(tags) == 1:
            count += record["is_new"]
    return count


for _ in range(30):
    dot([0.5] * 20, [1.5] * 20)
    wave(array("d", [0.5] * 20), bytearray(20))
    flip([1, 2, 3, 4], [1, 2, 3] * 7)
    singles([{"tags": ["a"], "is_new": True}, {"tags": [], "is_new": False}] * 10)

SHOWN = [dot, wave, flip, singles]
