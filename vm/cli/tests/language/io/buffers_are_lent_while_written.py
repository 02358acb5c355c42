"""A write takes no copy: other threads may change the buffer meanwhile, but not resize it."""
import io
import os
import socket
import threading

left, right = socket.socketpair()
data = bytearray(8 << 20)
sender = threading.Thread(target=left.sendall, args=[data])
sender.start()
received = len(right.recv(100))
data[-1] = 7
try:
    data.append(0)
except BufferError as error:
    print(error)
while received < len(data):
    received += len(last := right.recv(1 << 20))
sender.join()
print(last[-1])
left.close(), right.close()


class Trickle(io.RawIOBase):
    def writable(self):
        return True

    def write(self, view):
        taken.append(bytes(view[:5]))
        return len(taken[-1])


taken, data = [], bytearray(b"0123456789" * 3)
with io.BufferedWriter(Trickle(), 8) as stream:
    stream.write(data)
    data.clear()
print(b"".join(taken))

reading, writing = os.pipe()
print(os.writev(writing, [b"ab", bytearray(b"cd"), memoryview(b"-ef")[1:]]), os.read(reading, 9))
window = memoryview(bytearray(b"abcdef"))
window[1:] = window[:-1]
print(window.tobytes())
numbers = bytearray(range(12))
del numbers[10:1:-3]
del numbers[::4]
print(list(numbers))
