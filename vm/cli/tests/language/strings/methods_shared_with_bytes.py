for make in (str, str.encode, lambda text: bytearray(text.encode())):
    text, a, dash = make("  a-é\tA-b \n"), make("a"), make("-")
    print(ascii([text.split(), text.rsplit(dash, 1), text.rpartition(dash), text.strip(), text.splitlines(True)]))
    print(text.find(dash, 4), text.rindex(dash), text.count(make("")), text.endswith((a, dash), 0, 4))
    print(ascii([text.title(), text.expandtabs(4), text.replace(make(""), dash, 3), a.center(4, dash), dash.zfill(3)]))
    print(ascii(make("%5s|%-4d|%#x|%05.1f|%c|%r") % (a, 7, 255, 2.25, 65, "é")))
