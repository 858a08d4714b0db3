"""The code in the README and the docs runs."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# A block of Python, and the block of text right after it, if any, that shows what it prints.
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, shown in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(code, str(page), "exec"), names)
        printed = capsys.readouterr().out
        # The page may cut the output short with "...", as it does for a hash.
        assert printed.startswith(shown.removesuffix("...\n"))


def test_the_credit_example(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "docs/examples/credit.py"), run_name="__main__")
    printed = capsys.readouterr().out
    declared, plain = map(float, re.findall(r"log loss ([\d.]+)", printed))
    assert declared < 0.99 * plain
    assert "credit history" in printed
    assert "Every direction holds" in (tmp_path / "credit-report.html").read_text("utf-8")


def test_the_diamonds_example(capsys):
    runpy.run_path(str(ROOT / "docs/examples/diamonds.py"), run_name="__main__")
    printed = capsys.readouterr().out
    trees, error = re.search(r"at (\d+) trees.*RMSE ([\d.]+)", printed).groups()
    assert int(trees) < 5000
    assert float(error) < 0.1
    assert len(re.findall(r"monotone 0, free [1-9]", printed)) == 4


def test_the_insurance_example(capsys):
    runpy.run_path(str(ROOT / "docs/examples/insurance.py"), run_name="__main__")
    printed = capsys.readouterr().out
    flat, *fitted = map(float, re.findall(r"off the true premium by ([\d.]+)%", printed))
    assert len(fitted) == 2
    assert max(fitted) < 0.6 * flat
    assert printed.count("0 of them get cheaper") == 2


def test_shell_blocks_name_only_files_extras_and_options_that_exist():
    """They install, build or benchmark, which takes too long to do here."""
    pages = (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
    text = "".join(page.read_text("utf-8") for page in pages)
    assert set(re.findall(r"^```(\w+)", text, re.MULTILINE)) == {"python", "cython", "sh", "text"}
    if not (ROOT / "meson.build").exists():
        pytest.skip("needs the source tree")
    shell = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    for path, rest in re.findall(r"((?:bench|docs|\.ci)/[\w./]+)([^#&\n]*)", shell):
        assert (ROOT / path).exists()
        for flag in re.findall(r"--\w+", rest):
            assert f'"{flag}"' in (ROOT / path).read_text("utf-8")
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert set(",".join(re.findall(r'"\.\[(.*?)\]"', shell)).split(",")) <= set(extras)
    for option in re.findall(r"-D(\w+)=", shell):
        assert f"option('{option}'" in (ROOT / "meson.options").read_text()
