import asyncio
import os


async def main():
    loop = asyncio.get_running_loop()
    if (child := os.fork()) == 0:
        os._exit(0 if asyncio.current_task(loop) is None else 1)
    print(os.waitpid(child, 0)[1], asyncio.current_task() is not None)


asyncio.run(main())
