"""Empty pieces are written, a server stops beside an idle client, and wait() ignores open pipes."""
import asyncio, os, socket, tempfile

async def empty_pieces():
    ours, theirs = socket.socketpair()
    with theirs:
        _, writer = await asyncio.open_connection(sock=ours)
        writer.writelines([b"a", b""])
        writer.writelines([b""])
        writer.close()
        await writer.wait_closed()
        return theirs.recv(9)

async def idle_client():
    with tempfile.TemporaryDirectory() as folder:
        writers, path = asyncio.Queue(), os.path.join(folder, "socket")
        server = await asyncio.start_unix_server(lambda _, it: writers.put_nowait(it), path)
        serving = asyncio.create_task(server.serve_forever())
        reader, writer = await asyncio.open_unix_connection(path)
        served = await writers.get()
        serving.cancel()
        end = await reader.read()
        writer.close(), served.close()
        return end

async def open_pipe():
    held, release = os.pipe()
    child = await asyncio.create_subprocess_exec("sh", "-c", "exec 3<&0; cat <&3 & exit 3", stdin=held, stdout=-1)
    status = await child.wait()
    os.close(held), os.close(release)
    return status, await child.stdout.read()

for job in empty_pieces, idle_client, open_pipe:
    print(asyncio.run(asyncio.wait_for(job(), 20)))
