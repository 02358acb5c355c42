"""Runs a model's script in a confined process, with the host's async functions as its tools.

Run it with CPython on Linux, after `pip install ./vm/python`.
"""

import asyncio

import taipan

SCRIPT = """
import asyncio
reports = await asyncio.gather(*map(weather, cities))
max(reports, key=lambda report: report["degrees"])["city"]
"""


async def weather(city: str) -> dict[str, object]:
    """Today's weather in a city."""
    await asyncio.sleep(0.05)
    return {"city": city, "degrees": 4 * len(city)}


async def main() -> None:
    with taipan.Pool(preload=["asyncio"], max_time=10, max_memory=64 << 20) as pool:
        vm = pool.vm(count_tool_time=False)
        vm["weather"] = weather
        print(await vm.run_async(SCRIPT, {"cities": ["Oslo", "Lisbon", "Paris"]}), "is the warmest")
        try:
            await vm.run_async("len(report)")
        except taipan.Error as error:
            # This is what to show to the model, for its next try.
            print(error.traceback.splitlines()[-1])


if __name__ == "__main__":
    asyncio.run(main())
