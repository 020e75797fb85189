"""Trails in which keys hand over to one another."""

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.audit import chain
from sentinel_gate.audit.chain import Broken, Checkpoint, Verifier

KEYS = [Ed25519PrivateKey.from_private_bytes(bytes([number]) * 32) for number in range(9)]
STRANGER = KEYS[-1]
# For each record, whether it is a hand-over.
STEPS = st.lists(st.booleans(), min_size=1, max_size=6)


def public(key):
    return key.public_key().public_bytes_raw().hex()


class Trail:
    def __init__(self, steps=()):
        self.records, self.checkpoints, self.keys = [], [], [KEYS[0]]
        for rotates in (False, *steps):
            if rotates:
                self.hand_over(KEYS[len(self.keys)])
            else:
                self.add("message", {})
            self.checkpoints.append(self.checkpoint(self.keys[-1]))

    @property
    def end(self):
        return self.records[-1]["hash"] if self.records else chain.GENESIS

    def add(self, kind, detail):
        record = {"kind": kind, "detail": detail, "seq": len(self.records) + 1, "prev": self.end}
        self.records.append(record | {"hash": chain.seal(record, record["seq"], self.end)})

    def hand_over(self, successor, signer=None, signed_by=None):
        signer = signer or self.keys[-1]
        detail = {"signer": public(signer), "successor": public(successor)}
        self.add(chain.KEY_ROTATED, chain.vouch(chain.KEY_ROTATED, detail, self.end, signed_by or (signer, successor)))
        self.keys.append(successor)

    def checkpoint(self, key):
        return Checkpoint.sign(key, len(self.records), self.end, "2026-01-01T00:00:00Z")

    def verify(self, expected, kept=(), signed_by=None):
        verifier = Verifier(expected and public(expected), kept)
        for line in (*self.records, self.checkpoint(signed_by or self.keys[-1]).to_json()):
            verifier.take(line)
        verifier.finish()
        return verifier


@given(STEPS)
def test_any_key_or_checkpoint_of_a_trail_vouches_for_all_of_it_and_no_other_does(steps):
    trail = Trail(steps)
    for key in trail.keys:
        assert trail.verify(key, trail.checkpoints).signers == [public(each) for each in trail.keys]
    with pytest.raises(Broken):
        trail.verify(STRANGER)
    with pytest.raises(Broken):
        trail.verify(None, [trail.checkpoint(STRANGER)])


@given(STEPS.filter(any), st.data())
def test_a_retired_key_can_neither_sign_the_end_nor_hand_over_again(steps, data):
    trail = Trail(steps)
    retired = data.draw(st.sampled_from(trail.keys[:-1]))
    with pytest.raises(Broken):
        trail.verify(retired, signed_by=retired)
    trail.hand_over(STRANGER, signer=retired)
    with pytest.raises(Broken, match="did not sign"):
        trail.verify(retired)


def test_a_hand_over_needs_both_keys_and_cannot_be_moved_onto_other_records():
    for alone in KEYS[:2]:
        trail = Trail()
        trail.hand_over(KEYS[1], signed_by=[alone])
        with pytest.raises(Broken, match="did not sign"):
            trail.verify(KEYS[1])
    rewritten = Trail([False])
    rewritten.add(chain.KEY_ROTATED, Trail([True]).records[-1]["detail"])
    with pytest.raises(Broken, match="did not sign"):
        rewritten.verify(KEYS[1], signed_by=KEYS[1])


JSON = st.recursive(
    st.none() | st.integers(-9, 9) | st.sampled_from(["", "zz", public(KEYS[0])]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["signer", "successor", "signatures"]), inner),
    max_leaves=6,
)


@given(st.sampled_from([chain.KEY_ROTATED, chain.RESTORED]), JSON)
def test_any_other_detail_in_a_signed_kind_is_a_broken_record(kind, detail):
    trail = Trail()
    trail.add(kind, detail)
    with pytest.raises(Broken, match="record 2"):
        trail.verify(KEYS[0])
