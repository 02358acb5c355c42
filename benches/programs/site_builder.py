"""Builds a blog's pages with Jinja, from posts whose front matter is YAML."""

import hashlib
import random
from collections import defaultdict
from datetime import date, timedelta
from typing import Any

import jinja2
import yaml

# As most programs do, this takes the compiled parser if there is one.
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
WORDS = ["bread", "<yeast>", "salt & flour", "crème", "oven", "rest", '"fold"', "crust", "warm"]
TEMPLATES = {
    "base": """<title>{% block title %}{% endblock %}</title>
        <nav>{% for tag, own in tags | dictsort %}
          <a href="/{{ tag | urlencode }}">{{ tag | title }} ({{ own | length }})</a>
        {% endfor %}</nav>{% block body %}{% endblock %}""",
    "parts": """{% macro card(post) %}<li class="{{ 'draft' if post.draft else 'live' }}">
        <b>{{ post.title }}</b> {{ post.date.strftime('%d %B %Y') }}
        <p>{{ post.body | truncate(80) }}</li>{% endmacro %}""",
    "post": """{% extends 'base' %}{% from 'parts' import card %}
        {% block title %}{{ post.title }}{% endblock %}{% block body %}
        {% for paragraph in post.body.splitlines() %}<p id="p{{ loop.index }}">{{ paragraph }}
        {% endfor %}<ul>{% for other in tags[post.tags | first][:8] if other is not sameas post %}
        {{ card(other) }}{% endfor %}</ul>{% endblock %}""",
}


def write_post(chance: random.Random, number: int) -> str:
    paragraphs = (" ".join(chance.choices(WORDS, k=40)) for _ in range(8))
    return (
        f"title: Loaf {number}\ndate: {date(2020, 1, 1) + timedelta(number)}\n"
        f"draft: {'yes' if number % 9 == 0 else 'no'}\n"
        f"tags: [tag {chance.randrange(15)}, tag {chance.randrange(15, 25)}]\n"
        "---\n" + "\n".join(paragraphs)
    )


def read_post(text: str) -> dict[str, Any]:
    front, _, body = text.partition("---\n")
    return {**yaml.load(front, LOADER), "body": body}


def main() -> None:
    chance, tags, pages = random.Random(8), defaultdict(list), hashlib.sha256()
    posts = [read_post(write_post(chance, number)) for number in range(1200)]
    for post in sorted(posts, key=lambda post: post["date"], reverse=True):
        for tag in post["tags"]:
            tags[tag].append(post)
    environment = jinja2.Environment(loader=jinja2.DictLoader(TEMPLATES), autoescape=True)
    for post in posts:
        pages.update(environment.get_template("post").render(post=post, tags=tags).encode())
    print(len(posts), pages.hexdigest())


main()
