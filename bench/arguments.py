"""The command-line arguments that several benchmarks share. It needs no package beyond Python."""

import argparse
from pathlib import Path


def build_parser(description: str | None) -> argparse.ArgumentParser:
    """With --build, the folder that holds the program and the test drivers."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    return parser


def panel_parser(description: str | None) -> argparse.ArgumentParser:
    """With a file of prices and one of sectors too."""
    parser = build_parser(description)
    parser.add_argument("prices", type=Path)
    parser.add_argument("sectors", type=Path)
    return parser
