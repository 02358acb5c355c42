import os
import readline
import tempfile


def lines():
    return [readline.get_history_item(n + 1) for n in range(readline.get_current_history_length())]


with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "history")
    with open(path, "wb") as file:
        file.write(b"one\r\ntwo\nthree\n")
    readline.read_history_file(path)
    readline.replace_history_item(1, "deux")
    readline.add_history("four")
    readline.remove_history_item(0)
    print(lines(), readline.get_history_item(0))
    readline.write_history_file(path)
    readline.set_history_length(3)
    readline.append_history_file(1, path)
    readline.clear_history()
    readline.read_history_file(path)
    print(lines())
    for work in lambda: readline.read_history_file(path + "s"), lambda: readline.remove_history_item(3):
        try:
            work()
        except (OSError, ValueError) as error:
            print(type(error).__name__)
