"""Bringing a file of an earlier format version up to the present one.

This is the only code that knows earlier formats. The store runs it at the start of a transaction:
in the file before a write, and in memory for a read, which so leaves the file as it is.
"""

from typing import Any

from fpig.store.transaction import Transaction

_RENAMED_FIELDS = {
    "binning": {"places": "scaled", "shares": "frequencies"},
    "blend": {
        "emphasis": "feature_weights",
        "strengths": "coefficients",
        "plain_strengths": "fallback_coefficients",
    },
}
_VECTOR_PREFIXES = {"vectors": "", "images": "vectors/", "words": "book/vectors/"}


def migrate(tx: Transaction) -> None:
    """Turn version 1 into version 2."""
    if tx.kind == "model":
        _update_model(tx, "model")
    elif tx.kind == "pairs":
        _update_model(tx, "model/model")
        _rename_key(tx, "scales", "ranges")
        _write_graph_postings(tx)
    elif tx.kind == "words":
        _shelve_words(tx)
    if tx.kind in _VECTOR_PREFIXES and _VECTOR_PREFIXES[tx.kind] + "head" in tx:
        _update_vectors(tx, _VECTOR_PREFIXES[tx.kind])


def _rename_key(tx: Transaction, old: str, new: str) -> None:
    tx.put_array(new, tx.get_array(old))
    tx.delete(old)


def _update_model(tx: Transaction, key: str) -> None:
    def renamed(value: Any) -> Any:
        if not (isinstance(value, dict) and "record" in value):
            return value
        names = _RENAMED_FIELDS.get(value["record"], {})
        fields = {names.get(name, name): renamed(part) for name, part in value["fields"].items()}
        return value | {"fields": fields}

    head = tx.get_json(key)
    fitted = renamed(head["fitted"])
    scorer = fitted["fields"]["labeller"]["fields"]["scorer"]
    if scorer["record"] == "tables":
        scorer["fields"]["counts"] = fitted["fields"]["counts"]
    tx.put_json(key, head | {"fitted": fitted})


def _shelve_words(tx: Transaction) -> None:
    """Version 1 had one model for all pages. That is now a shelf, with one fit for every page."""
    typography: dict[str, Any] = {"fit": 0.0}
    if "book/model/typography" in tx:
        typography = tx.get_json("book/model/typography")
        typography["font_groups"] = typography.pop("voices")
        tx.put_json("book/model/typography", typography)
    if "book/about" in tx:
        about = tx.get_json("book/about")
        tx.put_json("book/about", about | {"fits": [typography["fit"]] * len(about["pages"])})
        tx.put_json("shelves", ["book/"])


def _write_graph_postings(tx: Transaction) -> None:
    """Version 1 had postings on bins of their own, in the table's order, and other id hashes."""
    from fpig.index.catalogue import Catalogue
    from fpig.index.ids import write_ids
    from fpig.index.stored_model import read_counts, read_labeller, write_counts
    from fpig.pairs.counts import GraphCounts
    from fpig.pairs.postings import encode_postings
    from fpig.table.coercion import coerced

    labeller, counts = read_labeller(tx), read_counts(tx)
    counts -= counts
    for segment in Catalogue.read(tx).segments:
        frame, live = coerced(labeller.schema, segment.cells(tx)), segment.live(tx)
        bins, clusters = labeller.binning.coarse_bins(frame), segment.clusters(tx)
        if not labeller.could_label(frame, clusters):  # A cell that version 1 could not parse.
            clusters = labeller.labels(frame)
            tx.put_array(segment.key("clusters"), clusters)
        tx.put_bytes(segment.key("postings"), encode_postings(bins))
        counts += GraphCounts.of(bins[:, live], clusters[live], labeller.n_labels)
        write_ids(tx, segment.key("ids"), segment.ids(tx))
    write_counts(tx, counts)


def _update_vectors(tx: Transaction, prefix: str) -> None:
    """Version 1 padded text ids to one width, and did not store the space's reach."""
    from fpig.vectors.space import reach_of

    for key in tx.keys(prefix + "parts/ids/"):
        if (ids := tx.get_array(key)).dtype.kind == "U":
            tx.put_json(key, ids.tolist())
    stamp, size = tx.get_array(prefix + "batches")[0].tolist()
    some = [(row, row + 1) for row in range(0, size, 1 + size // 255)]
    reach = reach_of(tx.get_array(f"{prefix}parts/vectors/{stamp}", some))
    head = tx.get_json(prefix + "head")
    tx.put_json(prefix + "head", head | {"space": [*head["space"], reach]})
