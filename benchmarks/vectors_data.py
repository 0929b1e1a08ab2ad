"""The vectors that the search benchmarks use, each as (indexed, tuning queries, timed queries).

Embedding is slow, so it is a step of its own, which can be stopped and run again:

    python -m benchmarks.vectors_data /usr/share/wordnet CACHE_FOLDER
"""

import argparse
import gzip
from pathlib import Path

import numpy as np

Split = tuple[np.ndarray, np.ndarray, np.ndarray]

FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist.
QUERIES = 2_000
SENTENCE_PIECES = 16
PIECE_SIZE = 4_000


def _read_idx(name: str, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((FASHION_FOLDER / name).read_bytes()), np.uint8)[header:]


def fashion_images(part: str) -> np.ndarray:
    """Return the "train" or "t10k" pictures as rows of 784 grey values."""
    return _read_idx(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784).astype(np.float32)


def fashion_labels(part: str) -> np.ndarray:
    return _read_idx(f"{part}-labels-idx1-ubyte.gz", 8)


def fashion() -> Split:
    queries = fashion_images("t10k")
    return fashion_images("train"), queries[:QUERIES], queries[QUERIES : 2 * QUERIES]


def sentences(cache: Path) -> Split:
    pieces = [np.load(cache / f"sentences-{piece}.npy") for piece in range(SENTENCE_PIECES)]
    return _hold_out(np.concatenate(pieces))


def generated(size: int = 1_000_000, width: int = 128) -> Split:
    """Return overlapping clusters of uneven size, each spread along 24 directions of its own."""
    rng = np.random.default_rng(0)
    counts = rng.multinomial(size + 2 * QUERIES, rng.dirichlet(np.full(200, 2.0)))
    shared = np.arange(1, width + 1) ** -0.4
    parts = []
    for count in counts:
        directions = rng.normal(size=(24, width)) * shared * np.arange(1, 25)[:, None] ** -0.5
        spread = rng.normal(size=(count, 24)) @ directions + 0.1 * rng.normal(size=(count, width))
        parts.append((1.5 * shared * rng.normal(size=width) + spread).astype(np.float32))
    return _hold_out(rng.permutation(np.concatenate(parts)))


def load(name: str, cache: Path) -> Split:
    return (
        sentences(cache)
        if name == "sentences"
        else {"fashion": fashion, "generated": generated}[name]()
    )


def _hold_out(vectors: np.ndarray) -> Split:
    return vectors[2 * QUERIES :], vectors[:QUERIES], vectors[QUERIES : 2 * QUERIES]


def _wordnet_sentences(folder: Path) -> list[str]:
    """Return WordNet's distinct definitions and example sentences of 4 to 12 words, shuffled."""
    found = set()
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text().splitlines():
            found |= {text.strip(' "') for text in line.partition(" | ")[2].split(";")}
    texts = sorted(text for text in found if 4 <= len(text.split()) <= 12)
    return np.random.default_rng(0).permutation(texts).tolist()


def _embed(texts: list[str]) -> np.ndarray:
    """Return all-MiniLM-L6-v2's mean-pooled unit vectors."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.padding = None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model_file = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    model = onnxruntime.InferenceSession(model_file, options)
    tokens = [encoding.ids for encoding in tokenizer.compile().encode_batch(texts)]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(texts), 384), np.float32)
    for length in np.unique(lengths):  # Equal lengths need no padding.
        rows = np.flatnonzero(lengths == length)
        for batch in np.array_split(rows, 1 + len(rows) // 32):
            ids = np.array([tokens[row] for row in batch])
            feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[batch] = model.run(None, feed)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Embed WordNet's sentences.")
    parser.add_argument("wordnet", type=Path, help="the folder of Debian's wordnet-base")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--pieces", type=int, default=SENTENCE_PIECES, help="most to do this time")
    arguments = parser.parse_args()
    texts = _wordnet_sentences(arguments.wordnet)
    paths = [arguments.cache / f"sentences-{piece}.npy" for piece in range(SENTENCE_PIECES)]
    missing = [piece for piece, path in enumerate(paths) if not path.exists()]
    for piece in missing[: arguments.pieces]:
        np.save(paths[piece], _embed(texts[piece * PIECE_SIZE :][:PIECE_SIZE]))


if __name__ == "__main__":
    main()
