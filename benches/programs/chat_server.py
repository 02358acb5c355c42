"""Serves chat rooms over loopback with asyncio, to clients that speak lines of JSON."""

import asyncio
import json
import logging
import os
from collections import Counter, defaultdict
from typing import Any

ROOMS, MEMBERS, MESSAGES = 6, 5, 250
log = logging.getLogger("chat")
rooms: defaultdict[str, list[asyncio.StreamWriter]] = defaultdict(list)


async def send(writer: asyncio.StreamWriter, **message: object) -> None:
    writer.write(json.dumps(message).encode() + b"\n")
    await writer.drain()


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async for line in reader:
        match json.loads(line):
            case {"join": str(room)}:
                rooms[room].append(writer)
                if len(rooms[room]) == MEMBERS:
                    await asyncio.gather(*(send(it, ready=room) for it in rooms[room]))
            case {"room": str(room), "name": str(name), "text": str(text)}:
                log.info("%s says %d characters in %s", name, len(text), room)
                for member in rooms[room]:
                    await send(member, name=name, text=" ".join(text.split()).capitalize())
    writer.close()


async def take_part(port: int, room: str, name: str) -> Counter[str]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def receive() -> Any:
        async with asyncio.timeout(60):
            return json.loads(await reader.readline())

    await send(writer, join=room)
    await receive()
    heard: Counter[str] = Counter()
    for number in range(MESSAGES):
        await send(writer, room=room, name=name, text=f"message  {number} from {name} 👋")
        for _ in range(MEMBERS):
            message = await receive()
            heard[message["name"]] += len(message["text"])
    writer.close()
    await writer.wait_closed()
    return heard


async def main() -> None:
    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        async with asyncio.TaskGroup() as group:
            clients = [
                group.create_task(take_part(port, f"room {room}", f"guest {member}"))
                for room in range(ROOMS)
                for member in range(MEMBERS)
            ]
    print(sorted(sum((it.result() for it in clients), Counter()).items()))


logging.basicConfig(filename=os.devnull, level=logging.INFO)
asyncio.run(main())
