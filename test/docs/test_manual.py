"""Every example in the manual runs, and every link in it leads somewhere."""

import re

import pytest
from manual import ROOT, blocks, run_examples

from gp_robust_control import load_config

PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(PAGES[p], "sh", "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path):
    run_examples(PAGES[page], tmp_path)


def test_the_example_configs_load(tmp_path):
    texts = [code for t in PAGES.values() for _, code in blocks(t, "yaml") if "ros__param" in code]
    assert texts
    for text in texts:
        (tmp_path / "example.yaml").write_text(text)
        assert load_config(tmp_path / "example.yaml").vehicle.name in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
