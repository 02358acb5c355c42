"""A string that is not ASCII is indexed and searched between appends, which work in place."""


def grow(parts):
    text, points = "", []
    for count in range(400):
        part = parts[count % len(parts)]
        text += part
        points += part
        for index in (len(points) - 1, len(points) // 2, count * 7 % len(points)):
            assert text[index] == points[index]
        assert text.rfind(part) == len(points) - len(part)
    print(len(text), ascii(text[-5:]))


grow(["é"])
grow(["a" * 70, "😀", "€é"])
grow(["b"] * 100 + ["é" * 17])
