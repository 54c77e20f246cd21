"""The manual's examples run, its links lead somewhere, and its command reference is current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted(path.relative_to(ROOT) for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
EXAMPLE = re.compile(r"^```(console|python)\n(.*?)^```$", re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search((ROOT / page).read_text())], ids=str)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "corpora", tmp_path / "corpora")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, block in EXAMPLE.findall((ROOT / page).read_text()):
        if language == "python":
            exec(block, names)
            continue
        for command in re.findall(r"^\$ ((?:.*\\\n)*.*)", block, re.M):
            result = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True)
            assert result.returncode == 0, f"{command}\n{result.stderr}"


def test_links_lead_to_files_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", EXAMPLE.sub("", (ROOT / page).read_text())):
            assert (ROOT / page.parent / target).exists(), f"{page} links to {target}"
    assert not [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in (ROOT / "README.md").read_text()
    ]


def test_the_command_reference_is_current_and_every_command_has_an_example():
    reference = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
    assert (ROOT / "docs" / "commands.md").read_text() == reference["page"](), "Run python scripts/reference.py."
    assert not [name for name, text in reference["helps"]() if "Commands:" not in text and "Example" not in text]


def test_help_loads_no_heavy_library_and_completion_works():
    code = "import sys, ngramlab.cli.main as m; m.ngram(['train', '--help'], None, None, False); print(*sys.modules)"
    assert not {"numpy", "numba", "rich"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
    asking = {"_NGRAM_COMPLETE": "bash_complete", "COMP_WORDS": "ngram train --pre", "COMP_CWORD": "2"}
    assert b"--pretokenized" in subprocess.check_output([sys.executable, "-m", "ngramlab"], env=os.environ | asking)
