import json

from sentinel_gate.kernel.jsonc import as_plain_json


def test_comments_and_trailing_commas_go_and_strings_and_line_numbers_stay():
    text = '{"url": "https://a/*b*/,]", /* one\ntwo */ "list": [1, // last\n], // end\n}'
    plain = as_plain_json(text)
    assert (json.loads(plain), plain.count("\n")) == ({"url": "https://a/*b*/,]", "list": [1]}, 3)
