"""Training: the standard library's own Python, which is large and flat as applications are."""

import argparse
import ast
import asyncio
import base64
import configparser
import copy
import csv
import difflib
import dis
import email.message
import email.policy
import hashlib
import html.parser
import inspect
import io
import ipaddress
import itertools
import json
import logging
import pickle
import plistlib
import pprint
import pydoc
import re
import shlex
import sqlite3
import statistics
import string
import struct
import tempfile
import textwrap
import tokenize
import tomllib
import traceback
import unittest
import urllib.parse
import uuid
import zipfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any
from unittest import mock
from xml.dom import minidom
from xml.etree import ElementTree

SOURCES = [path.read_text() for path in sorted(Path(__file__).parent.parent.glob("*.py"))]
WORDS = re.findall(r"[^\W\d_]{3,}", " ".join(SOURCES) + " café naïve Straße 東京タワー" * 40)
RECORDS: list[dict[str, Any]] = [
    {"id": n, "name": word.title(), "price": n * 1.25, "tags": WORDS[n : n + 3], "sold": n % 3 == 0}
    for n, word in enumerate(WORDS[::20])
]


def source_code() -> None:
    for source in SOURCES:
        tree = ast.parse(source)
        Counter(type(node).__name__ for node in ast.walk(tree))
        rewritten = ast.unparse(tree)
        dis.dis(compile(tree, "source", "exec"), file=io.StringIO())
        list(tokenize.generate_tokens(io.StringIO(source).readline))
        list(difflib.unified_diff(source.splitlines(), rewritten.splitlines()))
    for module in (argparse, textwrap, statistics):
        pydoc.render_doc(module)
        [inspect.signature(it) for _, it in inspect.getmembers(module, inspect.isfunction)]


def text() -> None:
    prose = " ".join(WORDS)
    for width in range(30, 80, 10):
        lines = textwrap.wrap(prose, width)
        for line in lines:
            head, _, tail = line.partition(" ")
            shown = "{:>12}|{}".format(head.lower(), tail.strip().replace("e", "E"))  # noqa: UP032
            if shown.startswith(("  ", "a")) or tail.endswith("s") or "ing" in line:
                string.Template("$head: ${tail}").substitute(head=head, tail=shown.split("|")[1])
            url = "https://example.test/%s?%s" % (head, urllib.parse.urlencode({"q": tail}))  # noqa: UP031
            urllib.parse.parse_qs(urllib.parse.urlsplit(url).query)
            re.sub(r"(\w)(\w*)", lambda found: found[2] + found[1], html.escape(line))
            base64.b64decode(base64.b64encode(line.encode())).decode().casefold().isalpha()
        html.parser.HTMLParser().feed("".join(f'<p class="a">{it} &amp;</p>\n' for it in lines))
        shlex.split(" ".join(lines[:200]))
    for word in WORDS[:400]:
        re.compile(rf"^(?:{word}|[a-f\d]{{2,}})+?\s*(?P<rest>.*)$", re.IGNORECASE).search(
            prose[:99]
        )


def formats() -> None:
    for _ in range(8):
        copy.deepcopy(json.loads(json.dumps(RECORDS)))
        pickle.loads(pickle.dumps(RECORDS))
        sheet = io.StringIO()
        csv.DictWriter(sheet, list(RECORDS[0])).writerows(RECORDS)
        list(csv.reader(io.StringIO(sheet.getvalue())))
        [struct.unpack("<Id", struct.pack("<Id", it["id"], it["price"])) for it in RECORDS]
    json.dumps(RECORDS, indent=2, sort_keys=True)
    pprint.pformat(RECORDS)
    document = plistlib.dumps(RECORDS)
    plistlib.loads(document)
    ElementTree.tostring(ElementTree.fromstring(document))
    minidom.parseString(document).toprettyxml()
    settings = "".join(
        f'[s{it["id"]}]\nname = "{it["name"]}"\nprice = {it["price"]}\n' for it in RECORDS
    )
    tomllib.loads(settings)
    configparser.ConfigParser().read_string(settings)
    for record in RECORDS[:150]:
        message = email.message.EmailMessage()
        message["Subject"], message["To"] = " ".join(record["tags"]), "Shop <shop@example.test>"
        message.set_content(settings[:300])
        email.message_from_bytes(bytes(message), policy=email.policy.default)["To"]


def accounts() -> None:
    database = sqlite3.connect(":memory:")
    database.execute("create table sale (id, name, price, time)")
    start = datetime(2020, 1, 1, tzinfo=UTC)
    for record in RECORDS * 8:
        time = start + timedelta(hours=record["id"] * 7)
        datetime.strptime(f"{time:%d %b %Y %H:%M}", "%d %b %Y %H:%M").date().isoformat()
        price = (Decimal(str(record["price"])) * Decimal("1.19")).quantize(Decimal("0.01"))
        row = (record["id"], record["name"], str(price), time.isoformat())
        database.execute("insert into sale values (?, ?, ?, ?)", row)
        uuid.UUID(hashlib.md5(repr(row).encode()).hexdigest())
        print(ipaddress.ip_address(record["id"] << 12).is_private, Fraction(record["id"], 7) + 1)
    rows = sorted(database.execute("select name, price from sale"))
    for _, group in itertools.groupby(rows, key=lambda row: row[0][:1]):
        statistics.mean(float(price) for _, price in group)
    database.close()


def tools() -> None:
    log = logging.getLogger("training")
    log.addHandler(logging.StreamHandler(io.StringIO()))
    log.handlers[0].setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))

    class Cases(unittest.TestCase):
        def test_options(self) -> None:
            parser = argparse.ArgumentParser()
            for number in range(12):
                parser.add_argument(f"--option-{number}", type=int, help=WORDS[number])
            self.assertEqual(parser.parse_args(["--option-3=4"]).option_3, 4)
            log.warning("%d lines of help", len(parser.format_help().splitlines()))

        def test_failure(self) -> None:
            with mock.patch.object(Path, "cwd", side_effect=OSError("gone")):
                try:
                    Path.cwd()
                except OSError:
                    log.error(traceback.format_exc())

    for _ in range(80):
        unittest.defaultTestLoader.loadTestsFromTestCase(Cases).debug()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(), "w") as archive:
        for number, source in enumerate(SOURCES * 10):
            path = Path(folder, f"{number}.txt")
            path.write_text(source)
            archive.write(path, path.relative_to(folder).with_suffix(".py"))
            with path.open() as lines:
                sum(len(line.split()) for line in lines)


async def traffic() -> None:
    queue = asyncio.Queue[str](8)

    async def worker() -> None:
        for _ in range(1000):
            await queue.get()
            await asyncio.sleep(0)

    async with asyncio.TaskGroup() as group:
        for _ in range(10):
            group.create_task(worker())
        for word in itertools.islice(itertools.cycle(WORDS), 10_000):
            await queue.put(word)


for part in (source_code, text, formats, accounts, tools):
    part()
asyncio.run(traffic())
