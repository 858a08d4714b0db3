"""The benchmark commands in the docs exist. Running them takes too long to do here."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BENCH = ROOT / "bench"
COMMAND = re.compile(r"(?:`|python -m )(speed|accuracy|cluster)\.(?!svg)(\w+)([^`#\n]*)")
SHARED_OPTIONS = {"--data": "add_data_option", "--threads": "add_threads_option"}

pytestmark = pytest.mark.skipif(not BENCH.exists(), reason="needs the source tree")


def commands_in(page):
    return COMMAND.findall((ROOT / page).read_text("utf-8"))


@pytest.mark.parametrize("page", ["bench/README.md", "docs/benchmarks.md"])
def test_commands_name_only_scripts_and_options_that_exist(page):
    commands = commands_in(page)
    assert commands
    for folder, script, arguments in commands:
        source = (BENCH / folder / f"{script}.py").read_text("utf-8")
        for option in re.findall(r"--\w+", arguments):
            is_shared = option in SHARED_OPTIONS and SHARED_OPTIONS[option] in source
            assert is_shared or f'"{option}"' in source, (folder, script, option)


def test_the_readme_lists_every_script():
    listed = {(folder, script) for folder, script, _ in commands_in("bench/README.md")}
    scripts = {
        (path.parent.name, path.stem)
        for path in BENCH.glob("*/*.py")
        if '__name__ == "__main__"' in path.read_text("utf-8")
    }
    assert listed == scripts
