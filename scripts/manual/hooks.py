"""MkDocs hooks: the README is the home page, docs/README.md gives the navigation, and markers become reference."""

import logging
import re
from pathlib import Path

import reference
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
LINK = re.compile(r"\[([^\[\]]+)\]\((?!\w+:)([^)#\s]+)(#[^)\s]*)?\)")
GENERATED = {"<!-- generated: commands -->": reference.commands, "<!-- generated: settings -->": reference.settings}
log = logging.getLogger("mkdocs.manual")


def on_config(config):
    config.nav = [{"Overview": "index.md"}]
    for section in (DOCS / "README.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        config.nav.append({section.partition("\n")[0]: [{title: page} for title, page, _ in LINK.findall(section)]})


def on_files(files, config):
    files.remove(files.get_file_from_path("README.md"))
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))


def on_page_markdown(markdown, page, **_):
    source = Path(page.file.abs_src_path)

    def for_the_site(link):
        text, target, anchor = link.groups("")
        path = (source.parent / target).resolve()
        if path.is_relative_to(DOCS) and path != DOCS / "README.md":
            return f"[{text}]({path.relative_to(DOCS) if page.is_homepage else target}{anchor})"
        # The site holds only the manual, so a link to another file of the repository is checked, and becomes text.
        if not path.exists():
            log.warning("%s links to %s, which does not exist", source.relative_to(ROOT), target)
        return text

    for marker, generate in GENERATED.items():
        if marker in markdown:
            markdown = markdown.replace(marker, generate())
    return LINK.sub(for_the_site, markdown)
