import re
import unicodedata
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from sentinel_gate.kernel.echoes import Echoes, plain_words


def test_it_holds_exactly_what_was_added_however_that_was_cut_up():
    choose = Random(5)
    for _ in range(20):
        echoes, added = Echoes(str.split), set()
        for _ in range(30):
            words = [str(choose.randrange(20_000)) for _ in range(choose.choice([0, 1, 40, 255, 256, 257, 900]))]
            echoes.add([" ".join(words[:7]), " ".join(words[7:])])
            added.update(words)
            asked = [*words[-3:], *choose.sample(sorted(added), min(len(added), 5)), "absent"][choose.randrange(9) :]
            assert echoes.positions(asked) == {at for at, word in enumerate(asked) if word in added}


@given(st.text(st.characters(max_codepoint=127)) | st.text("aZ_ \\nt.\x1c\x1f\x0b"))
def test_ascii_is_cut_into_words_as_any_other_text_is(text):
    folded = unicodedata.normalize("NFKC", re.sub(r"\\[nrt]", " ", text)).casefold()
    assert plain_words(text) == re.sub(r"[^\w\s]|_", "", folded).split()
