"""Indexes a collection of articles, stores the index, and answers queries that have typos."""

import difflib
import heapq
import itertools
import math
import pickle
import random
import re
import unicodedata
from collections import Counter
from functools import cache

SYLLABLES = ["ka", "ré", "mon", "ti", "sul", "vo", "ña", "ber", "ox", "li", "dü", "pra", "es", "um"]
ENDINGS = ("ing", "ed", "s")


@cache
def stem(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    word = "".join(it for it in letters if not unicodedata.combining(it))
    return next((word.removesuffix(it) for it in ENDINGS if word.endswith(it)), word)


def terms(text: str) -> list[str]:
    return [stem(word) for word in re.findall(r"\w+", text)]


class Index:
    def __init__(self) -> None:
        self.postings: dict[str, dict[int, int]] = {}
        self.lengths: list[int] = []

    def add(self, text: str) -> None:
        counts = Counter(terms(text))
        for term, count in counts.items():
            self.postings.setdefault(term, {})[len(self.lengths)] = count
        self.lengths.append(counts.total())

    def correct(self, term: str) -> list[str]:
        if term in self.postings:
            return [term]
        alike = [it for it in self.postings if it[:2] == term[:2]]
        return difflib.get_close_matches(term, alike, n=1)

    def search(self, query: str) -> list[int]:
        """The best articles by BM25."""
        scores: dict[int, float] = {}
        usual = sum(self.lengths) / len(self.lengths)
        for term in itertools.chain.from_iterable(map(self.correct, terms(query))):
            rarity = math.log(1 + len(self.lengths) / len(self.postings[term]))
            for article, count in self.postings[term].items():
                damping = 0.3 + 0.9 * self.lengths[article] / usual
                scores[article] = scores.get(article, 0) + rarity * count * 2.2 / (count + damping)
        return heapq.nlargest(5, scores, key=scores.__getitem__)


def main() -> None:
    chance, index = random.Random(4), Index()
    words = [
        "".join(chance.choices(SYLLABLES, k=chance.randint(1, 4))) + chance.choice(("", *ENDINGS))
        for _ in range(9000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def sentence(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length)).capitalize()

    for _ in range(2500):
        index.add(". ".join(sentence(chance.randint(5, 20)) for _ in range(12)))
    index = pickle.loads(pickle.dumps(index))
    hits: Counter[int] = Counter()
    for number in range(600):
        query = sentence(3)
        hits.update(index.search(query.replace("o", "u") if number % 4 == 0 else query))
    print(len(index.postings), hits.most_common(8))


main()
