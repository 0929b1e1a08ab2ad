"""`fpig classify`: learn a table's classes, and say how well they can be predicted."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpig.cli import fitting, options
from fpig.cli.console import note, print_frame, progress
from fpig.cli.outputs import check_outputs
from fpig.cli.sources import labelled_rows
from fpig.errors import InputError

if TYPE_CHECKING:
    from fpig.evaluation.classification import Predictions


class ClassifierMethod(StrEnum):
    chain = "chain"
    paper = "paper"


@options.reads_tables
def classify(
    file: options.TablePath,
    reading: options.Reading,
    label: Annotated[str, typer.Option(metavar="COL", help="The column of classes.")],
    save: options.Save = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Write an HTML page on the model.")
    ] = None,
    class_weight: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS=W", help="Count a class W times; repeatable. Or: balanced."),
    ] = None,
    threshold: Annotated[
        str | None,
        typer.Option(metavar="CLASS=P", help="Of two classes, answer this one from probability P."),
    ] = None,
    folds: Annotated[
        int, typer.Option(metavar="N", min=0, help="Folds of cross-validation; 0 for none.")
    ] = 5,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    missing: options.Missing = None,
    weight: options.ColumnWeights = None,
    sample_weight: options.SampleWeight = None,
    method: Annotated[
        ClassifierMethod, typer.Option(help="paper is the published vote of whole-number pairs.")
    ] = ClassifierMethod.chain,
) -> None:
    """Learn to predict a column, and say how well that works.

    It prints the cross-validated accuracy, balanced accuracy, AUC, log loss and confusion matrix.

    \b
    Examples:
      fpig classify loans.csv --label repaid --save loans.fpig --report loans.html
      fpig classify loans.csv --label repaid --threshold no=0.2
    """
    if folds == 1:
        raise typer.BadParameter("use 2 or more, or 0 for none.", param_hint="--folds")
    if report and not folds:
        raise InputError("A report shows cross-validated scores, so it needs --folds 2 or more.")
    column_weights = fitting.parse_weights(weight)
    class_weights = (
        "balanced"
        if class_weight == ["balanced"]
        else fitting.parse_weights(class_weight, "--class-weight", "balanced or CLASS=W")
    )
    least_chance = _parse_threshold(threshold)
    check_outputs([file], model=save, page=report)

    from fpig.cli.validation import cross_validate
    from fpig.models.classifier import FPIGClassifier
    from fpig.table.classes import read_classes
    from fpig.table.schema import find_column

    columns = fitting.column_options(ignore, categorical, numeric, missing)
    table = fitting.open_table(file, reading, columns, label)
    with progress("Reading", 1) as advance:
        frame = table.read(advance)
    label = find_column(frame.columns.tolist(), label)
    classes = read_classes(frame.pop(label))
    if unlabelled := len(frame) - len(classes):
        frame = labelled_rows(frame, classes, columns)
    model = FPIGClassifier(
        method=method.value,
        class_weight=class_weights,
        threshold=least_chance,
        **columns,
        column_weights=column_weights,
    )
    fitting.quiet_column_warnings()
    with progress("Fitting"):
        model.fit(frame, classes.to_numpy(), sample_weight=sample_weight)
    fitting.tell_reading(table, model.schema_)
    if unlabelled:
        note(f"Left out {fitting.counted(unlabelled, 'row')} without a class.")
    if save:
        model.save(save)
    print(
        f"\n{fitting.counted(len(model.classes_), 'class')} in {fitting.counted(len(frame), 'row')}"
    )
    if not folds:
        return
    with progress("Validating", folds) as advance:
        predictions = cross_validate(
            model, frame, classes.to_numpy(), sample_weight, folds, advance
        )
    tried = len(predictions.true)
    basis = f"{min(folds, tried)}-fold cross-validation" + ", weighted" * (
        sample_weight is not None
    )
    basis += f", on {tried:,} rows" * (tried < len(frame))
    if report:
        from fpig.reports.classifier import write_classifier_page

        with progress("Reporting"):
            title = f"Predicting {label} in {Path(table.title).name}"
            write_classifier_page(model, frame, predictions, basis, report, title)
    _print_scores(predictions, basis)
    _print_confusion(predictions)


def _parse_threshold(text: str | None) -> float | dict[str, float] | None:
    if text is None:
        return None
    name, sign, number = text.rpartition("=")
    if not re.fullmatch(r"0?\.\d+|0|1(\.0*)?", number):
        raise InputError(f"--threshold {text!r} must be CLASS=P or P, with P from 0 to 1.")
    return {name: float(number)} if sign else float(number)


def _print_scores(predictions: "Predictions", basis: str) -> None:
    (name, accuracy, guess), *others = predictions.scores()
    print(f"{name} {accuracy} ({basis})\nAlways guessing the largest class gives {guess}")
    for name, value, guess in others:
        print(f"{name} {value} (guessing gives {guess})")
    print()


def _print_confusion(predictions: "Predictions") -> None:
    import pandas as pd

    from fpig.evaluation.classification import MAX_MATRIX_CLASSES

    if len(predictions.classes) > MAX_MATRIX_CLASSES:
        print("The commonest confusions\n")
        print_frame(predictions.commonest_confusions())
        return
    names = [str(name) for name in predictions.classes]
    matrix = pd.DataFrame(predictions.confusion, columns=names)
    recall = [f"{share:.1%}" for share in predictions.recalls]
    matrix.insert(len(names), "recall", recall, allow_duplicates=True)
    matrix.insert(0, "true \\ predicted", names, allow_duplicates=True)
    print("Confusion matrix\n")
    print_frame(matrix[predictions.sizes > 0])
