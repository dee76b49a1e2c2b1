"""Joining acknowledgements must settle the same messages as sending each alone."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from crawler.bus.rabbit.consumer import Settler

TAGS = range(1, 9)


class StrictChannel:
    """Like the broker, it fails on a tag that is not outstanding."""

    is_open = True

    def __init__(self):
        self.outstanding, self.fates, self.frames = set(TAGS), {}, 0

    def basic_ack(self, tag, multiple=False):
        self.frames += 1
        self._settle(tag, "ack")
        for earlier in [other for other in self.outstanding if multiple and other < tag]:
            self._settle(earlier, "ack")

    def basic_reject(self, tag, requeue):
        self._settle(tag, "requeue" if requeue else "reject")

    def _settle(self, tag, fate):
        self.outstanding.remove(tag)
        self.fates[tag] = fate


async def play(steps):
    channel = StrictChannel()
    settler = Settler(channel)
    for tag in TAGS:
        settler.expect(tag)
    for fate, tag, ends_turn in steps:
        getattr(settler, fate)(tag)
        if ends_turn:
            settler.flush()
    settler.flush()
    return channel


@given(st.lists(st.tuples(st.sampled_from(["ack", "reject"]), st.sampled_from(TAGS), st.booleans())))
def test_each_delivery_meets_the_first_fate_it_was_given(steps):
    assert asyncio.run(play(steps)).fates == {tag: fate for fate, tag, _ in reversed(steps)}


def test_a_whole_batch_takes_one_frame():
    assert asyncio.run(play([("ack", tag, False) for tag in reversed(TAGS)])).frames == 1
