"""Imports run one way, as docs/architecture.md lists the layers."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "monoboost"
pytestmark = pytest.mark.skipif(not PACKAGE.exists(), reason="needs the source tree")

# From the bottom up. Those in one layer do not import each other.
LAYERS = [
    ["_kernels", "_checks", "_extras", "_strict_json", "_typing", "_warnings"],
    ["_core", "_by_feature"],
    ["_data", "_threads"],
    ["_losses", "_build_info"],
    ["_params"],
    ["_model"],
    ["_training", "_analysis", "_exchange"],
    ["_plots", "_sklearn", "_distributed"],
    ["plot", "sklearn", "dask", "cython_api", "typing"],
    ["_report"],
]
CORE_LAYERS = [
    ["runtime"],
    ["tree", "numeric"],
    ["binning", "verify"],
    ["loss", "predict"],
    ["grow", "leaves", "explain"],
]
DATA_LAYERS = [
    ["input"],
    ["features"],
    ["targets"],
    ["dataset", "raw_data"],
    ["rare_levels", "target_reader"],
    ["reader"],
]
MAX_MODULES = 21  # in one folder
SUFFIXES = (".py", ".pyx", ".pxd", ".pyi")


def sources(folder):
    return [path for path in folder.rglob("*") if path.suffix in SUFFIXES]


def imports_between_parts(folder):
    """Return the pairs (importer, imported) among the files and subfolders of a package."""
    package = re.escape(".".join(folder.relative_to(PACKAGE.parent).parts))
    pattern = rf"^\s*(?:(?:from|c?import) {package}\.|from {package} c?import )(\w+)"
    pairs = set()
    for path in sources(folder):
        importer = path.relative_to(folder).parts[0].split(".")[0]
        if importer != "__init__":
            imported = re.findall(pattern, path.read_text("utf-8"), re.MULTILINE)
            pairs.update((importer, other) for other in [importer, *imported])
    return pairs


@pytest.mark.parametrize(
    ("folder", "layers", "known_pair"),
    [
        (PACKAGE, LAYERS, ("_core", "_kernels")),
        (PACKAGE / "_core", CORE_LAYERS, ("grow", "binning")),
        (PACKAGE / "_data", DATA_LAYERS, ("reader", "targets")),
    ],
    ids=["package", "core", "data"],
)
def test_imports_run_down(folder, layers, known_pair):
    heights = {part: height for height, layer in enumerate(layers) for part in layer}
    pairs = imports_between_parts(folder)
    assert {importer for importer, _ in pairs} == set(heights)
    assert known_pair in pairs
    assert [(a, b) for a, b in pairs if a != b and heights[a] <= heights[b]] == []


def test_no_folder_has_too_many_modules():
    modules = defaultdict(set)
    for path in sources(PACKAGE):
        modules[path.parent].add(path.stem)
    assert [folder for folder, names in modules.items() if len(names) > MAX_MODULES] == []


def test_no_import_is_relative_or_of_the_whole_package():
    hidden = re.compile(r"^\s*(from \.|import monoboost\b(?!\.))", re.MULTILINE)
    assert [path for path in sources(PACKAGE) if hidden.search(path.read_text("utf-8"))] == []
