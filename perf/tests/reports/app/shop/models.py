class Lazy:
    def __getattr__(self, name):
        return 1


def work(é):
    total = 0
    for _ in range(100):
        total += "é" and é.missing  # </script><img src=x onerror="document.title='run'"><!--
    return total


work.__code__ = work.__code__.replace(co_qualname="<b>work</b>;&")
