"""Parses the formulas of a budget, and recalculates it in dependency order as its inputs change."""

import operator
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

TOKEN = re.compile(r"\s*(?:(?P<number>[\d.]+)|(?P<cell>[A-Z]\d+)|(?P<name>[A-Z]+)|(?P<sign>\S))")
OPERATORS: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    ">": (1, operator.gt),
    "+": (2, operator.add),
    "-": (2, operator.sub),
    "*": (3, operator.mul),
    "/": (3, operator.truediv),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "SUM": sum,
    "MAX": max,
    "ROUND": lambda number, digits: round(number, int(digits)),
    "IF": lambda test, yes, no: yes if test else no,
}


@dataclass
class Span:
    cells: list[str]


@dataclass
class Call:
    function: Callable[..., Any]
    arguments: list[Formula]


Formula = float | str | Span | Call


class Parser:
    def __init__(self, text: str) -> None:
        self.tokens = [(it.lastgroup, it[0].strip()) for it in TOKEN.finditer(text + ";")][::-1]

    def skip(self, sign: str) -> bool:
        return self.tokens[-1][1] == sign and bool(self.tokens.pop())

    def expression(self, floor: int = 0) -> Formula:
        left = self.operand()
        while (found := OPERATORS.get(self.tokens[-1][1])) and found[0] > floor:
            self.tokens.pop()
            left = Call(found[1], [left, self.expression(found[0])])
        return left

    def operand(self) -> Formula:
        match self.tokens.pop():
            case "number", text:
                return float(text)
            case "cell", first if self.skip(":"):
                rows = range(int(first[1:]), int(self.tokens.pop()[1][1:]) + 1)
                return Span([f"{first[0]}{row}" for row in rows])
            case "cell", name:
                return name
            case "name", name if self.skip("("):
                arguments = [self.expression()]
                while not self.skip(")") and self.skip(","):
                    arguments.append(self.expression())
                return Call(FUNCTIONS[name], arguments)
            case token:
                raise SyntaxError(f"unexpected {token}")


def references(formula: Formula) -> Iterator[str]:
    if isinstance(formula, str):
        yield formula
    elif isinstance(formula, Span):
        yield from formula.cells
    elif isinstance(formula, Call):
        for argument in formula.arguments:
            yield from references(argument)


def evaluate(formula: Formula, values: dict[str, float]) -> Any:
    match formula:
        case Call(function, arguments):
            return function(*[evaluate(it, values) for it in arguments])
        case Span(cells):
            return [values[it] for it in cells]
        case str():
            return values[formula]
    return formula


def main() -> None:
    chance, texts, rows = random.Random(5), {"Z1": "0.2"}, 1500
    for row in range(1, rows + 1):
        recent = max(1, row - 11)
        texts |= {
            f"A{row}": str(chance.randrange(40)),
            f"B{row}": f"{chance.uniform(1, 90):.2f}",
            f"C{row}": f"ROUND(A{row} * B{row} + A{row} * B{row} * Z1, 2)",
            f"D{row}": f"IF(C{row} > 1000, C{row} * 0.95, C{row})",
            f"E{row}": f"SUM(D{recent}:D{row}) / 12 - MAX(B{recent}:B{row})",
            f"F{row}": f"C{row} / A{row}",
        }
    sheet = {cell: Parser(text).expression() for cell, text in texts.items()}
    graph = {cell: list(references(formula)) for cell, formula in sheet.items()}
    order, values = list(TopologicalSorter(graph).static_order()), dict[str, float]()
    for rate in range(15):
        sheet["Z1"], faults = rate / 100, 0
        for cell in order:
            try:
                values[cell] = evaluate(sheet[cell], values)
            except ZeroDivisionError:
                faults += 1
        print(rate, faults, f"{sum(values[f'E{row}'] for row in range(1, rows + 1)):,.2f}")


main()
