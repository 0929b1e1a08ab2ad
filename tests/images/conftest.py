import numpy as np
import pytest
from PIL import Image, ImageDraw

KINDS = {
    "red-disc": ((210, 40, 40), "ellipse"),
    "red-square": ((210, 40, 40), "rectangle"),
    "blue-disc": ((40, 70, 200), "ellipse"),
    "green-square": ((40, 170, 70), "rectangle"),
}


@pytest.fixture(scope="session")
def draw():
    def picture(kind, seed):
        rng = np.random.default_rng(seed)
        colour, shape = KINDS[kind]
        side = int(rng.integers(60, 400))
        image = Image.new("RGB", (side, side), (235, 235, 230))
        box = (np.array([0.2, 0.2, 0.8, 0.8]) + rng.normal(0, 0.02, 4)) * side
        fill = tuple(np.add(colour, rng.integers(-15, 15, 3)).tolist())
        getattr(ImageDraw.Draw(image), shape)(box.tolist(), fill)
        return image

    return picture


@pytest.fixture(scope="session")
def photos(draw, tmp_path_factory):
    """Twelve pictures of each kind, named after it."""
    folder = tmp_path_factory.mktemp("photos")
    for number, kind in enumerate(list(KINDS) * 12):
        draw(kind, number).save(folder / f"{kind}_{number}.{'png' if number % 3 else 'jpg'}")
    return folder
