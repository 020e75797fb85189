"""Finds the links by which a fetched page points into its own site."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urljoin

from sentinel_gate.kernel.addresses import links
from sentinel_gate.kernel.kinds import Url, parse_url
from sentinel_gate.kernel.prose import trim_link

_LONGEST_LINK = 2000
_RELATIVE = re.compile(
    rf"""(?:href|src|action)\s?=\s?(?:"([^"<>]{{1,{_LONGEST_LINK}}})"|'([^'<>]{{1,{_LONGEST_LINK}}})')"""  # HTML
    rf"|\]\(<?([^\s()<>]{{1,{_LONGEST_LINK}}})"  # Markdown
    rf"""|(?<![^\s"'(`])(/[\w%~-][^\s"'<>`]{{0,{_LONGEST_LINK}}})""",  # A path in plain text
    re.IGNORECASE,
)


def link_key(url: Url) -> str:
    """The form in which a link is looked up."""
    return str(replace(url, host=url.host.removeprefix("www.")))


def links_within_site(page: str, text: str) -> Iterator[tuple[str, str]]:
    """Each link to the site of `page`, as its `link_key` and as `text` writes it."""
    base = parse_url(page)
    assert base is not None
    if len(page) > _LONGEST_LINK:  # Each relative link would be as long.
        return
    found = [(link, link) for link in links(text) if len(link) <= _LONGEST_LINK]
    for match in _RELATIVE.finditer(text):
        written = match[1] or match[2] or match[3] or trim_link(match[4])
        try:
            found.append((urljoin(page, html.unescape(written) if match[1] or match[2] else written), written))
        except ValueError:
            continue
    for link, written in dict.fromkeys(found):
        url = parse_url(link)
        if url and url.scheme in ("http", "https") and url.site == base.site:
            # A link with no scheme is followed as the page was, and https is never worse than http.
            for scheme in {"https", url.scheme if "://" in written else base.scheme}:
                for rest in {url.rest, url.rest.partition("#")[0]}:
                    yield link_key(replace(url, scheme=scheme, rest=rest)), written
