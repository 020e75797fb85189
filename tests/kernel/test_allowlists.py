from fnmatch import fnmatchcase
from random import Random

from sentinel_gate.kernel import allowlists
from sentinel_gate.kernel.allowlists import Allowlists


def test_the_index_finds_just_what_trying_every_pattern_finds():
    choose = Random(21)

    def text(*more):
        return "".join(choose.choices(["a", "b", "abab", "baab", *more], k=choose.randint(1, 4)))

    outcomes = set()
    for _ in range(150):
        entries = [(text("*"), text("*", "/")) for _ in range(6)]
        urls = Allowlists({"url": [f"https://{host}/{path}" for host, path in entries]})
        words = Allowlists({"word": [path for _, path in entries]})
        for _ in range(30):
            host, path = text(), text("/")
            expected = any(fnmatchcase(host, one) and fnmatchcase(path, other) for one, other in entries)
            assert urls.allows("url", f"https://{host}/{path}") == expected
            assert not urls.allows("url", f"http://{host}/{path}")
            assert not urls.allows("url", f"https://{host}:8443/{path}")
            assert words.allows("word", path) == any(fnmatchcase(path, other) for _, other in entries)
            outcomes.add(expected)
    assert outcomes == {True, False}


def test_a_value_is_tried_against_few_of_many_patterns(monkeypatch):
    shapes = ("https://*.site{}.example/*", "https://docs.example/team/{}/*", "https://*.example/*/item{}")
    many = Allowlists({"url": [shape.format(number) for number in range(2000) for shape in shapes]})
    tried, fits = [], allowlists._fits
    monkeypatch.setattr(allowlists, "_fits", lambda *pair: tried.append(pair) or fits(*pair))
    assert not many.allows("url", "https://docs.example/team/item1234/site77.example/")
    assert len(tried) < 300
    assert many.allows("url", "https://a.site1999.example/")
