"""The estimators' methods. A peer's time includes encoding the table, as fpig's does."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from sklearn import cluster
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.everything_inputs import K, Race, embeddings, orders, tickets, wide
from benchmarks.peers import encoder
from fpig import FPIG, FPIGClassifier, load
from fpig import baselines as methods


def _kmeans() -> cluster.KMeans:
    return cluster.KMeans(K, random_state=0)


def _calls(ours: object, theirs: object, peer: str, method: str, *rows: object) -> Race:
    works = [partial(getattr(model, method), *rows) for model in (ours, theirs)]
    return Race(f"`{method}`", works[0], peer, works[1])


def _saving(model: FPIG | FPIGClassifier, peer: object, folder: Path) -> Iterator[Race]:
    dump = partial(joblib.dump, peer, folder / "peer")
    yield Race("`save`", partial(model.save, folder / "model"), "`joblib.dump`", dump)
    yield Race("`load`", partial(load, folder / "model"))


def clusterer(large: bool, folder: Path) -> Iterator[Race]:
    frame, _ = orders(large)
    model, peer = FPIG(K), make_pipeline(encoder(frame), _kmeans())
    one, batch, some = frame[:1], frame[:100], frame[:10_000]
    yield _calls(model, peer, "`KMeans`", "fit", frame)
    yield Race("`fit`, choosing k", lambda: FPIG().fit(frame))
    numbers = frame.select_dtypes("number").fillna(1)
    sse = FPIG(K, objective="sse"), cluster.KMeans(K, n_init=10, random_state=0)
    yield _calls(*sse, "`KMeans`, 10 starts", "fit", numbers)._replace(task="`fit`, SSE")
    parts = np.array_split(np.arange(len(frame)), 10)
    chunks = [frame[part[0] : part[-1] + 1] for part in parts]
    yield Race("`fit_chunks`, 10 chunks", lambda: FPIG(K).fit_chunks(lambda: chunks))

    encode = peer[0].transform
    mixture = GaussianMixture(K, covariance_type="diag", random_state=0).fit(encode(some))
    mixture = make_pipeline(peer[0], mixture)
    yield _calls(model, peer, "`KMeans`", "predict", frame)
    yield _calls(model, peer, "`KMeans`", "predict", one)._replace(task="`predict`, 1 row")
    for method in ("predict_proba", "score_samples", "score"):
        yield _calls(model, mixture, "`GaussianMixture`, diagonal", method, frame)
    profile = frame.groupby(model.labels_).describe
    yield Race("`describe`", model.describe, "`groupby().describe()`", profile)
    yield Race("`profiles`", model.profiles, "`groupby().describe()`", profile)
    yield Race("`explain`", partial(model.explain, frame))
    yield Race("`explain`, 1 row", partial(model.explain, one))
    yield Race(
        "`embed`", lambda: model.embed(frame), "`PCA`", lambda: PCA(2).fit_transform(encode(frame))
    )
    yield Race("`graph`", model.graph)
    yield from _saving(model, peer, folder)
    online = cluster.MiniBatchKMeans(K, random_state=0).fit(encode(some))
    for task, rows in {"`partial_fit`": frame, "`partial_fit`, 100 rows": batch}.items():
        ours = partial(model.partial_fit, rows)
        yield Race(task, ours, "`MiniBatchKMeans`", lambda x=rows: online.partial_fit(encode(x)))


def classifier(large: bool, folder: Path) -> Iterator[Race]:
    frame, group = orders(large)
    labels, name = np.array(list("ABCDEF"), object)[group], "`LogisticRegression`"
    model, peer = FPIGClassifier(), make_pipeline(encoder(frame), LogisticRegression())
    yield _calls(model, peer, name, "fit", frame, labels)
    yield _calls(model, peer, name, "predict", frame)
    yield _calls(model, peer, name, "predict", frame[:1])._replace(task="`predict`, 1 row")
    yield _calls(model, peer, name, "predict_proba", frame)
    yield _calls(model, peer, name, "score", frame, labels)
    yield Race("`explain`", partial(model.explain, frame))
    yield from _saving(model, peer, folder)
    encode, online, classes = peer[0].transform, GaussianNB(), model.classes_
    for task, size in {"`partial_fit`": len(frame), "`partial_fit`, 100 rows": 100}.items():
        rows, known = frame[:size], labels[:size]
        ours = partial(model.partial_fit, rows, known)
        yield Race(
            task,
            ours,
            "`GaussianNB`",
            lambda x=rows, y=known: online.partial_fit(encode(x), y, classes),
        )
    numbers, paper, bayes = frame[["x", "y", "z", "score"]], FPIGClassifier("paper"), GaussianNB()
    for method, rows in {"fit": (numbers, labels), "predict": (numbers,)}.items():
        race = _calls(paper, bayes, "`GaussianNB`", method, *rows)
        yield race._replace(task=f"`{method}`, the paper's vote")


def shapes(large: bool, folder: Path) -> Iterator[Race]:
    text, values = tickets(large), wide(large)
    # The peer is spared the dates, prices, ids and prose, which fpig reads or sets aside.
    topics = text.filter(like="topic")
    one_hot = make_pipeline(OneHotEncoder(), _kmeans())
    for kind, rows, easy, peer in (
        ("text", text, topics, one_hot),
        ("wide", values, values, _kmeans()),
    ):
        model = FPIG(K)
        fits = partial(model.fit, rows), partial(peer.fit, easy)
        yield Race(f"{kind}: `fit`", fits[0], "`KMeans`", fits[1])
        for task, size in {"`predict`": len(rows), "`predict`, 1 row": 1}.items():
            ours, theirs = partial(model.predict, rows[:size]), partial(peer.predict, easy[:size])
            yield Race(f"{kind}: {task}", ours, "`KMeans`", theirs)
        yield Race(f"{kind}: `describe`", model.describe)
        yield Race(f"{kind}: `explain`, 100 rows", partial(model.explain, rows[:100]))
        yield Race(f"{kind}: `embed`", partial(model.embed, rows))
        yield Race(f"{kind}: `graph`", model.graph)
        for race in _saving(model, peer, folder):
            yield race._replace(task=f"{kind}: {race.task}")
        yield Race(f"{kind}: `partial_fit`, 100 rows", partial(model.partial_fit, rows[:100]))


def baselines(large: bool, folder: Path) -> Iterator[Race]:
    from minisom import MiniSom

    values = embeddings(20_000 if large else 300, 32).astype(np.float64)
    spectral = cluster.SpectralClustering(K, affinity="nearest_neighbors", random_state=0)
    random_start = cluster.KMeans(K, init="random", n_init=1, random_state=0)
    units = MiniSom(10, 10, values.shape[1], random_seed=0)
    pairs = [
        (methods.KMeans(K, random_state=0), "scikit-learn", partial(random_start.fit, values)),
        (methods.KMeansPlusPlus(K, random_state=0), "scikit-learn", partial(_kmeans().fit, values)),
        (methods.FarthestFirst(K, random_state=0), "", None),
        (methods.SOM((10, 10)), "MiniSom, one pass", partial(units.train, values, len(values))),
        (methods.GHSOM(), "", None),
        (methods.AutoSpectral(K, random_state=0), "scikit-learn", partial(spectral.fit, values)),
    ]
    for model, peer, theirs in pairs:
        name = type(model).__name__
        yield Race(f"`{name}.fit`", partial(model.fit, values), peer, theirs)
        yield Race(f"`{name}.predict`", partial(model.predict, values))
