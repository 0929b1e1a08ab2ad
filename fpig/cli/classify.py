"""`fpig classify`: learn a table's classes, and say how well they can be predicted."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from fpig.cli import fitting, options
from fpig.cli.console import note, print_frame, progress
from fpig.cli.outputs import check_outputs
from fpig.cli.sources import labelled_rows

if TYPE_CHECKING:
    import pandas as pd

_MAX_MATRIX_CLASSES = 30


class ClassifierMethod(StrEnum):
    chain = "chain"
    paper = "paper"


@options.reads_tables
def classify(
    file: options.TablePath,
    reading: options.Reading,
    label: Annotated[str, typer.Option(metavar="COL", help="The column of classes.")],
    save: options.Save = None,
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

    It prints the cross-validated accuracy and the confusion matrix.

    \b
    Example:
      fpig classify loans.csv --label repaid --save loans.fpig
    """
    if folds == 1:
        raise typer.BadParameter("use 2 or more, or 0 for none.", param_hint="--folds")
    column_weights = fitting.parse_weights(weight)
    check_outputs([file], model=save)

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
    if folds:
        with progress("Validating", folds) as advance:
            trials = cross_validate(model, frame, classes.to_numpy(), sample_weight, folds, advance)
        _print_scores(trials, folds, len(frame), weighted=sample_weight is not None)


def _print_scores(trials: "pd.DataFrame", folds: int, rows: int, weighted: bool) -> None:
    import numpy as np

    total = trials["weight"].sum()
    wrong = trials["true"] != trials["predicted"]
    sizes = trials.groupby("true")["weight"].sum()
    basis = f"{min(folds, len(trials))}-fold cross-validation" + ", weighted" * weighted
    basis += f", on {len(trials):,} rows" * (len(trials) < rows)
    print(f"Accuracy {1 - trials['weight'][wrong].sum() / total:.1%} ({basis})")
    print(f"Always guessing the largest class gives {sizes.max() / total:.1%}\n")
    cells = trials.groupby(["true", "predicted"])["weight"].sum()
    if len(sizes) > _MAX_MATRIX_CLASSES:
        mixed = cells[cells.index.get_level_values(0) != cells.index.get_level_values(1)]
        print("The commonest confusions\n")
        print_frame(mixed.nlargest(_MAX_MATRIX_CLASSES).reset_index(name="rows"))
        return
    matrix = cells.unstack(fill_value=0).reindex(columns=sizes.index, fill_value=0)
    recall = [f"{share:.1%}" for share in np.diag(matrix) / sizes]
    matrix.insert(len(sizes), "recall", recall, allow_duplicates=True)
    matrix.insert(0, "true \\ predicted", sizes.index.astype(str), allow_duplicates=True)
    print("Confusion matrix\n")
    print_frame(matrix)
