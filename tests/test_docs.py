"""The manual's `console`, `python` and `toml` blocks are run, page by page, in an empty folder.

A block whose first line is a comment with a file's name is saved as that file instead of being run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```(console|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"# ([\w./-]+\.(?:py|toml))\n")


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=name)
def test_what_a_page_shows_works(page, tmp_path, request):
    blocks = BLOCK.findall(page.read_text())
    if any(re.search(r"deep|yunet|five-point|yawbench (gallery|verify)", text) for _, text in blocks):
        request.getfixturevalue("shared")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = ""
    for language, text in blocks:
        if file := FILE.match(text):
            (tmp_path / file[1]).write_text(text)
        elif language == "python":
            script += text
        elif language == "console":
            for line in re.findall(r"^\$ (.*)", text.replace("\\\n", ""), re.MULTILINE):
                expected = re.search(r"# exit status (\d)", line)
                done = subprocess.run(
                    ["bash", "-c", line], cwd=tmp_path, env=environment, capture_output=True, text=True
                )
                assert done.returncode == int(expected[1] if expected else 0), f"{line}\n{done.stdout}{done.stderr}"
    if script:
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
