import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from sklearn.datasets import load_sample_images
from typer.testing import CliRunner

from fpig import FpigWarning, ImageIndex, InputError
from fpig.cli.main import app
from fpig.images import cluster_images, find_duplicates


def test_copies_are_grouped_and_other_pictures_are_not(tmp_path):
    for number, pixels in enumerate(load_sample_images().images):
        image = Image.fromarray(pixels)
        altered = image.copy()
        ImageDraw.Draw(altered).ellipse((250, 150, 390, 290), "purple")
        copies = [
            image,
            image.resize((200, 133)),
            ImageOps.mirror(image),
            ImageOps.expand(image, 40),
            image.crop((30, 10, 600, 400)),
        ]
        for at, copy in enumerate(copies):
            copy.save(tmp_path / f"{number}-{at}.jpg", quality=40 + 10 * at)
        altered.save(tmp_path / f"other{number}.png")
        Image.new("RGB", (50, 50), (200 * number, 0, 90)).save(tmp_path / f"plain{number}.png")
    groups = find_duplicates(tmp_path).groupby("group")["file"].agg(sorted).tolist()
    assert groups == [[str(tmp_path / f"{n}-{at}.jpg") for at in range(5)] for n in range(2)]


def test_the_command_lists_copies_or_none(tmp_path):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "a.png")
    arguments = ["images", "duplicates", str(tmp_path), "--json", "--report", f"{tmp_path}/r.html"]
    assert json.loads(CliRunner().invoke(app, arguments).stdout) == []
    shutil.copy(tmp_path / "a.png", tmp_path / "b.png")
    assert [line["group"] for line in json.loads(CliRunner().invoke(app, arguments).stdout)] == [
        0,
        0,
    ]


@pytest.fixture
def noise(tmp_path):
    (tmp_path / "noise").mkdir()
    for number, pixels in enumerate(np.random.default_rng(0).integers(256, size=(120, 8, 8, 3))):
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "noise" / f"{number}.png")
    return tmp_path / "noise"


def test_pictures_without_groups_name_the_option(noise):
    with pytest.warns(FpigWarning, match="--model"):
        cluster_images(noise)


def test_an_index_keeps_to_its_kind_of_features(noise, tmp_path):
    with pytest.raises(InputError, match="made with no model"):
        ImageIndex.create(tmp_path / "i.fpig", noise).add(noise, model="some/network")


def test_an_index_remembers_its_network(noise, tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 24], depths=[1, 1])
    transformers.ResNetModel(config).save_pretrained(tmp_path / "net")
    transformers.ConvNextImageProcessor(size={"shortest_edge": 32}).save_pretrained(
        tmp_path / "net"
    )
    ImageIndex.create(tmp_path / "i.fpig", noise, model=tmp_path / "net")
    index = ImageIndex.open(tmp_path / "i.fpig")
    assert index.model == str(tmp_path / "net")
    assert index.search(noise / "7.png", 1)["file"].tolist() == [str(noise / "7.png")]
    with pytest.raises(InputError, match="as a model of pictures"):
        ImageIndex.create(tmp_path / "j.fpig", noise, model=noise)
