"""Links in the Markdown files, and pages that the source names, lead somewhere."""

import re

import pytest

from tests.docs.pages import FENCED, PAGES, ROOT

FILES = [*PAGES.values(), ROOT / "CHANGELOG.md", *ROOT.glob("editions/*/*.md")]
FILES += sorted(ROOT.glob("edge_pred/weights/**/*.md"))
SOURCES = ["edge_pred", "ros2_ws/src", "bench", "scripts", "editions", "engines", "tests"]
SUFFIXES = {".py", ".md", ".yaml", ".toml", ".cpp", ".hpp", ".msg", ".txt", ".html", ".xml"}


def prose(path):
    return FENCED.sub("", path.read_text("utf-8"))


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, source):
    name, _, anchor = link.partition("#")
    target = source.parent / name if name else source
    return target.exists() and (not anchor or anchor in anchors(target))


def links(path):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(path)) if "://" not in link]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_links_resolve(path):
    assert [link for link in links(path) if not resolves(link, path)] == []


def test_the_pages_that_the_source_names_exist():
    files = [path for top in SOURCES for path in (ROOT / top).rglob("*") if path.suffix in SUFFIXES]
    broken = [
        (path.name, link)
        for path in [*files, *ROOT.glob("*file"), ROOT / "pyproject.toml"]
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
        if not resolves(link, ROOT / "README.md")
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {f"docs/{page}" for page in PAGES if page != "README.md"} <= listed
