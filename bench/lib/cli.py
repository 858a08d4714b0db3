"""What the scripts share on the command line: options, and Markdown output."""

import argparse
import os
import platform
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import monoboost as mb
from lib.adapters import load_peers
from lib.task import Task


def add_data_option(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--data", type=Path, required=required, help="a folder of real tables, with manifest.json"
    )


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, default=2, help="for each library")


def matching(tasks: Iterable[Task], words: Sequence[str] | None) -> list[Task]:
    """Return the tasks whose names hold any of the words, or all of them if there are no words."""
    if not words:
        return list(tasks)
    return [task for task in tasks if any(word in task.name for word in words)]


def print_machine(skip: Sequence[str] = ()) -> None:
    """Print the hardware and the versions. `skip` is as for `load_peers`."""
    versions = [f"monoboost {mb.__version__}"]
    versions += [f"{peer.name} {peer.version}" for peer in load_peers(skip)]
    hardware = f"{os.cpu_count()} cores, {platform.machine()} {mb.build_info()['isa']}"
    print(f"{hardware}, Python {platform.python_version()}; {', '.join(versions)}")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print Markdown, so that the docs can take it as it is. Rows appear as they are made."""
    print(f"\n### {title}\n")
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(cells), "|", flush=True)


def times_ours(theirs: float | None, ours: float) -> str:
    """Return a peer's time as a multiple of ours, or a dash if it has none."""
    if theirs is None:
        return "-"
    return f"{theirs / ours:.1f}x"
