import csv
import json

value = {"é\n😀": [1, -2.5e30, None, True, (), {}], 3: 10**20}
for options in ({}, {"indent": 1, "ensure_ascii": False}):
    text = json.dumps(value, **options)
    print(ascii(text), ascii(json.loads(text)))
for text in ('["é",]', '{"a" 1}', '"\\x"', '["é', "[-]"):
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        print(error)


class Lines(list):
    write = list.append


for options in ({}, {"quoting": csv.QUOTE_STRINGS}, {"quoting": csv.QUOTE_NONE, "escapechar": "\\"}):
    lines = Lines()
    csv.writer(lines, **options).writerow(['a"b', "c,\nd", None, 1.5])
    print(lines, list(csv.reader(lines[0].splitlines(True), **options)))
