"""Imports run one way, as docs/architecture.md lists the layers."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "monoboost"
pytestmark = pytest.mark.skipif(not PACKAGE.exists(), reason="needs the source tree")

# From the bottom up. Those in one layer do not import each other.
LAYERS = [
    ["_kernels", "_checks", "_extras", "_strict_json", "_warnings"],
    ["_core", "_by_feature"],
    ["_data", "_threads", "_interactions"],
    ["_losses", "_declarations", "_directions", "_build_info"],
    ["_params"],
    ["_model"],
    ["_training", "_analysis", "_exchange"],
    ["_plots", "_sklearn", "_dask"],
    ["plot", "sklearn", "dask", "cython_api"],
    ["_report"],
]
HEIGHTS = {place: height for height, layer in enumerate(LAYERS) for place in layer}
IMPORT = re.compile(
    r"^\s*(?:(?:from|c?import) monoboost\.|from monoboost c?import )(\w+)", re.MULTILINE
)


def sources():
    for path in PACKAGE.rglob("*"):
        if path.suffix in (".py", ".pyx", ".pxd") and path != PACKAGE / "__init__.py":
            yield path.relative_to(PACKAGE).parts[0].split(".")[0], path


def test_every_place_has_a_layer():
    assert {place for place, _ in sources()} == set(HEIGHTS)


def test_imports_run_down():
    found = {
        (place, other)
        for place, path in sources()
        for other in IMPORT.findall(path.read_text("utf-8"))
    }
    assert ("_core", "_kernels") in found
    assert [(a, b) for a, b in found if a != b and HEIGHTS[a] <= HEIGHTS[b]] == []


def test_no_import_is_relative_or_of_the_whole_package():
    hidden = re.compile(r"^\s*(from \.|import monoboost\b(?!\.))", re.MULTILINE)
    assert [path for _, path in sources() if hidden.search(path.read_text("utf-8"))] == []
