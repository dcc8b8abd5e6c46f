"""The commands costate-report and costate-export."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .export import export_backtest, export_csv
from .report import write_report
from .result import Result, ResultError


@contextmanager
def _opened(program: str, paths: Sequence[Path]) -> Iterator[list[Result]]:
    """Exits as the engine does: 2 for bad input, and 1 for any other failure."""
    try:
        with ExitStack() as stack:
            results = [stack.enter_context(Result(path)) for path in paths]
            for result in results:
                for problem in result.problems:
                    print(f"{program}: {result.path}: {problem}", file=sys.stderr)
            yield results
    except (ResultError, OSError) as error:
        print(f"{program}: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, ResultError) else 1)


def report(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="costate-report",
        description="Write one self-contained HTML page on a result, or compare several.",
    )
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULT.h5")
    parser.add_argument(
        "-o", "--output", type=Path, help="default: RESULT.html, or comparison.html for several"
    )
    parser.add_argument("--figures", type=Path, metavar="DIR", help="also write PNG and PDF files")
    options = parser.parse_args(words)
    with _opened(parser.prog, options.results) as results:
        beside = results[0].path.with_suffix(".html")
        output = options.output or (beside if len(results) == 1 else Path("comparison.html"))
        write_report(results, output, figures=options.figures)
    print(output)


def export(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="costate-export",
        description="Write as CSV a result's states and best weights, a diffusion's samples, or a "
        "backtest's wealth, weights and trades.",
    )
    parser.add_argument("result", type=Path, metavar="RESULT.h5")
    parser.add_argument("-o", "--output", type=Path, help="default: RESULT.csv")
    parser.add_argument("--standard-errors", action="store_true", help="add NAME_se columns")
    parser.add_argument("--force", action="store_true", help="replace an existing CSV file")
    backtest = parser.add_argument_group("for a backtest")
    backtest.add_argument("--strategy", action="append", help="default: decoder; or all")
    backtest.add_argument("--variant", type=int, help="default: every variant")
    backtest.add_argument("--summary", action="store_true", help="one row of metrics a variant")
    options = parser.parse_args(words)
    with _opened(parser.prog, [options.result]) as (result,):
        output = options.output or result.path.with_suffix(".csv")
        if options.strategy or options.summary or options.variant is not None:
            export_backtest(
                result,
                output,
                strategies=options.strategy or ["decoder"],
                variant=options.variant,
                summary=options.summary,
                force=options.force,
            )
        else:
            export_csv(result, output, standard_errors=options.standard_errors, force=options.force)
    print(output)
