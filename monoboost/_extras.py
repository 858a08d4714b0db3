"""Libraries that only some functions need."""

from importlib import import_module
from typing import Any


def extra(module: str, purpose: str) -> Any:
    """Import a module, or say what to install."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"{purpose} needs {package}: pip install {package}") from error
