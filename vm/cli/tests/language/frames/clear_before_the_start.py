"""Clearing the frame of a new generator closes it. Only clearing again drops the arguments."""


def echo(argument):
    yield argument


generator = echo(1)
frame = generator.gi_frame
for _ in range(2):
    frame.clear()
    print(dict(frame.f_locals), generator.gi_frame)
