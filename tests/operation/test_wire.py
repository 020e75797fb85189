import asyncio
import random

from sentinel_gate.server.wire import Joining

HEAD = b"HTTP/1.1 200 OK\r\n\r\n"


class Recording:
    def __init__(self):
        self.writes, self.closed = [], False

    def write(self, data):
        assert not self.closed
        self.writes.append(data)

    def writelines(self, pieces):
        self.write(b"".join(pieces))

    def close(self):
        self.closed = True

    def is_closing(self):
        return self.closed


def test_a_head_goes_with_its_body_and_does_not_wait_for_a_late_one():
    async def main():
        joining = Joining(inner := Recording())
        for data in (HEAD, b"body", HEAD):
            joining.write(data)
        await asyncio.sleep(0)
        return inner.writes

    assert asyncio.run(main()) == [HEAD + b"body", HEAD]


def test_every_byte_is_written_in_order_before_the_close():
    async def main(choose):
        joining, given = Joining(inner := Recording()), choose.choices([HEAD, b"", b"a", b"HTTP/1.1 404 "], k=8)
        for data in given:
            joining.write(data)
            if choose.random() < 0.3:
                await asyncio.sleep(0)
        joining.close()
        await asyncio.sleep(0)
        assert b"".join(inner.writes) == b"".join(given)

    for seed in range(200):
        asyncio.run(main(random.Random(seed)))
