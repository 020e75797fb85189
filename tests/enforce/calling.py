"""For tests that call an upstream through a link alone, with no gate around it."""

import asyncio

import uvloop


def run(linked, work, **upstream):
    async def main():
        async with asyncio.timeout(20), linked(**upstream) as call:
            return await work(call)

    return uvloop.run(main())


async def both(call, *given, **named):
    return [await call(*given, by_sdk=by_sdk, **named) for by_sdk in (False, True)]


def in_brief(outcome):
    return outcome if outcome == "unknown" else outcome.code or ("failed" if outcome.error else outcome.value)


def is_direct(call):
    return call["headers"]["accept-encoding"] == "identity"
