"""The `textaug-kit` command."""

import argparse
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

import textaug_kit as tk
from textaug_kit.datasets import check_writable, load_texts
from textaug_kit.errors import InputError, KitError
from textaug_kit.methods import as_method
from textaug_kit.methods.runner.streaming import augment_to_file

READING = ("text", "label", "format", "task")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and gives its exit status."""
    try:
        options = vars(_parser().parse_args(arguments))
        options.pop("run")(**options)
    except (KitError, OSError) as error:
        print("textaug-kit: error:", " ".join(str(error).split("\n")), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\ntextaug-kit: stopped. The same command resumes finished work.", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="textaug-kit", description=tk.__doc__)
    parser.add_argument("--version", action="version", version=tk.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any) -> argparse.ArgumentParser:
        # An option that is left out is not passed on, so each default stands in one place.
        sub = commands.add_parser(
            run.__name__.strip("_"),
            help=run.__doc__,
            description=run.__doc__,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        sub.set_defaults(run=run)
        return sub

    report, augment, score = command(_report), command(_augment), command(_score)
    report.add_argument(
        "data",
        nargs="?",
        default=None,
        metavar="DATA",
        help="a labelled file, or a set's name (the bundled sample)",
    )
    augment.add_argument("data", metavar="DATA", help="a file, or a set's name")
    score.add_argument("augmented", metavar="AUGMENTED", help="a table of new rows, from any tool")
    score.add_argument("--original", metavar="DATA", required=True, help="what it was made from")
    for sub in (report, augment, score):
        sub.add_argument(
            "--text", metavar="COL", help="the text column: a name, or a position from 0"
        )
        sub.add_argument("--label", metavar="COL", help="the label column")
        sub.add_argument("--format", help="the file's format, if its name does not tell")
        sub.add_argument("--task", help="classification or entities, for data that has both")
        sub.add_argument("--seed", type=int, metavar="N", help="decides all chance (0)")
    for sub in (report, augment):
        sub.add_argument("--strength", type=float, metavar="X", help="the share of words touched")
        sub.add_argument("--unlabelled", metavar="FILE", help="texts without labels, to learn from")
        amount = sub.add_mutually_exclusive_group()
        amount.add_argument("-n", type=int, metavar="N", help="variants of each row (4)")
        amount.add_argument("--rebalance", action="store_true", help="level the classes instead")
    for sub in (report, score):
        sub.add_argument("--test", metavar="FILE", help="labelled rows to test on (held-out folds)")
        sub.add_argument("--ratings", metavar="FILE", help="people's ratings of the new rows")
        sub.add_argument("--quick", action="store_true", help="no pretrained model, no network")

    report.add_argument("--methods", metavar="A,B", help="such as eda,synonym:strength=0.2")
    report.add_argument("--sizes", metavar="100,200", help="training sizes (100, 500 and all rows)")
    report.add_argument("--repeats", type=int, metavar="N", help="samples at each size (5)")
    report.add_argument(
        "--learner", metavar="NAME", help="tfidf (default), embedding, finetune[_top]"
    )
    report.add_argument("--jobs", type=int, metavar="N", help="processes to use (all cores)")
    report.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler to run on")
    report.add_argument("--out", metavar="DIR", help="where to write (report)")
    augment.add_argument("--method", metavar="NAME", help="see `textaug-kit list` (eda)")
    augment.add_argument(
        "--protect", action="append", metavar="PHRASE", help="keep it whole; may be repeated"
    )
    augment.add_argument("--out", metavar="FILE", required=True, help="its ending sets the format")
    score.add_argument("--out", metavar="FILE", help="also write the long table here")

    batch = command(_batch)
    batch.add_argument("file", metavar="FILE", type=Path, help="YAML: data sets and their settings")
    batch.add_argument("--out", metavar="DIR", help="where to write (reports)")
    command(_fetch).add_argument("names", nargs="*", default=(), metavar="MODEL", help="only these")
    command(_list)
    command(_notebooks).add_argument("folder", metavar="DIR", type=Path)
    return parser


def _load(source: str, options: dict[str, Any]) -> pd.DataFrame:
    table = tk.load(source, **{name: options[name] for name in READING if name in options})
    for note in table.attrs.get("notes", ()):
        print(note, file=sys.stderr)
    return table


def _check_output(out: str, *inputs: str | None) -> None:
    check_writable(out)
    target = Path(out).expanduser()
    for source in (Path(source).expanduser() for source in inputs if source):
        if target.exists() and source.exists() and target.samefile(source):
            raise InputError(f"--out would overwrite the input {source}; choose another file.")


def _report(**options: Any) -> None:
    """Find out which augmentation helps on a labelled file."""
    from textaug_kit.report import write_report

    print(f"Wrote {write_report(**options)}")


def _augment(data: str, out: str, method: str = "eda", **options: Any) -> None:
    """Write the originals and their new rows, with the weights to train on."""
    _check_output(out, data, options.get("unlabelled"))
    chosen = as_method(method)
    if "strength" in options:
        chosen = chosen.with_settings(strength=options["strength"])
    table = _load(data, options)
    settings: dict[str, Any] = {
        name: options[name] for name in ("n", "seed", "protect") if name in options
    }
    if "unlabelled" in options:
        settings["unlabelled"] = load_texts(options["unlabelled"])
    check_writable(out, table=table)
    if "rebalance" in options:
        more = tk.rebalance(table, chosen, quiet=True, **settings)
        tk.save(tk.combine(table, more), out)
        print(tk.summarise(more))
    else:
        print(augment_to_file(table, chosen, out, **settings))
    print(f"Wrote {out}")


def _score(augmented: str, original: str, **options: Any) -> None:
    """Measure an augmented table in the survey's ten categories."""
    if "out" in options:
        _check_output(
            options["out"], augmented, original, options.get("test"), options.get("ratings")
        )
    try:
        more = _load(augmented, options)
    except InputError:  # The kit's own output has the standard column names, not the original's.
        more = _load(augmented, {})
    card = tk.score(
        more,
        _load(original, options),
        test=_load(options["test"], options) if "test" in options else None,
        ratings=options.get("ratings"),
        models="quick" not in options,
        seed=options.get("seed", 0),
    )
    print(card.to_string(index=False, float_format="{:.3f}".format))
    if "out" in options:
        tk.save(card, options["out"])


def _batch(**options: Any) -> None:
    """Write a report for each data set of a YAML file, and a page that compares them."""
    from textaug_kit.batch import write_batch

    print(f"Wrote {write_batch(**options)}")


def _fetch(names: Sequence[str] = ()) -> None:
    """Download every model that the notebooks use, so that they then run offline."""
    from textaug_kit.fetching import fetch_models

    for line in fetch_models(names):
        print(line, flush=True)


def _list() -> None:
    """List the methods and the metrics."""
    for heading, table, group, meaning in (
        ("Methods", tk.list_methods(), "family", "summary"),
        ("Metrics", tk.list_metrics(), "category", "meaning"),
    ):
        for name, rows in table.groupby(group, sort=False):
            print(f"\n{heading}: {name}")
            for entry, words in zip(rows["name"], rows[meaning], strict=True):
                print(f"  {entry:<26}{words}")


def _notebooks(folder: Path) -> None:
    """Copy the series of notebooks into a folder, keeping any that are already there."""
    from textaug_kit.notebook_runs import SERIES

    folder.mkdir(parents=True, exist_ok=True)
    series = sorted(SERIES.glob("*.ipynb"))
    missing = [notebook for notebook in series if not (folder / notebook.name).exists()]
    for notebook in missing:
        shutil.copyfile(notebook, folder / notebook.name)
    print(f"Copied {len(missing)} notebooks to {folder}; {len(series) - len(missing)} were there.")


if __name__ == "__main__":
    sys.exit(main())
