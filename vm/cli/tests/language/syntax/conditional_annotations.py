def make(flag):
    class Options:
        always: int
        if flag:
            sometimes: flag
        with memoryview(b""):
            guarded: str

    return Options


print(make("yes").__annotations__, make("").__annotations__)
