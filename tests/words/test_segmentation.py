import numpy as np
import pytest
from PIL import Image, ImageDraw

from fpig.datasets.pages import Layout, make_pages, make_text
from fpig.evaluation.words_truth import Place
from fpig.words.pages import analyse


def page_of(layout, words=None):
    page, boxes = next(make_pages(words or make_text(2000, seed=3), layout))
    return np.array(page), boxes[boxes.text.str.len() > 3]


def found_in_order(grey, boxes):
    """Return the strip position of each printed word's plain candidate, or -1."""
    segments = analyse(grey).segments
    plain = segments.spans["penalty"] == 0
    candidates = list(
        zip(segments.spans["start"][plain], segments.boxes[plain, 0].tolist(), strict=True)
    )
    places = [Place("", box[:4], False) for box in boxes.itertuples(index=False)]
    return np.array([next((at for at, box in candidates if p.holds("", box)), -1) for p in places])


def assert_words_found(grey, boxes):
    assert (found_in_order(grey, boxes) >= 0).mean() > 0.97


@pytest.mark.parametrize(
    "layout",
    [
        Layout(),
        Layout(skew=2),
        Layout(skew=-7),
        Layout(700, 900, font_size=18),
        Layout(2600, 3000, font_size=90),
        Layout(font="DejaVuSans.ttf"),
        Layout(font="STIXGeneralItalic.ttf"),
        Layout(noise=20),
    ],
    ids=["plain", "skewed", "very skewed", "coarse", "fine", "sans", "italic", "noisy"],
)
def test_words_get_their_boxes(layout):
    assert_words_found(*page_of(layout))


@pytest.mark.parametrize("layout", [Layout(columns=2), Layout(1600, columns=3, skew=3)])
def test_columns_are_read_one_after_another(layout):
    order = found_in_order(*page_of(layout))
    assert (order >= 0).mean() > 0.97
    assert (np.diff(order[order >= 0]) > 0).all()


def test_rule_between_columns_does_not_join_them():
    grey, boxes = page_of(Layout(columns=2))
    grey[100:1400, 549:551] = 30
    order = found_in_order(grey, boxes)
    assert (order >= 0).mean() > 0.97
    assert (np.diff(order[order >= 0]) > 0).all()


def test_bilevel_page():
    grey, boxes = page_of(Layout(1650, 2000, font_size=42))
    assert_words_found(np.where(grey > 140, 255, 0).astype(np.uint8), boxes)


def test_dark_border_and_uneven_light():
    grey, boxes = page_of(Layout())
    grey = (grey * np.linspace(0.5, 1, grey.shape[1])).astype(np.uint8)
    border = np.ones(grey.shape, bool)
    border[70:-20, 90:-60] = False
    grey[border] = np.random.default_rng(0).integers(0, 40, border.sum())
    assert_words_found(grey, boxes)


@pytest.mark.parametrize("kind", ["photograph", "halftone", "hatching"])
def test_picture_leaves_the_text_around_it_alone(kind):
    grey, boxes = page_of(Layout())
    rng = np.random.default_rng(0)
    tones = np.array(Image.fromarray(rng.integers(0, 255, (12, 16), np.uint8)).resize((880, 760)))
    y, x = np.indices(tones.shape)
    screen = {
        "halftone": 128 + 64 * (np.sin(x * 0.7) + np.sin(y * 0.7)),
        "hatching": 128 + 127 * np.sin((x + y) * 0.6),
    }
    grey[600:1420] = 235
    grey[640:1400, 110:990] = np.where(tones > screen[kind], 235, 30) if kind in screen else tones
    assert_words_found(grey, boxes[boxes.y1 < 600])


def test_heading_in_large_type():
    grey, _ = page_of(Layout())
    heading, boxes = page_of(Layout(font_size=70), ["CHAPTER", "SEVEN"])
    grey[:245] = heading[:245]
    segments = analyse(grey).segments
    for box in boxes.itertuples(index=False):
        assert any(
            Place("", box[:4], False).holds("", found) for found in segments.boxes[:, 0].tolist()
        )


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_page_has_no_words(level):
    grey = np.random.default_rng(0).normal(level, 4, (900, 700)).clip(0, 255).astype(np.uint8)
    assert len(analyse(grey).segments.spans) == 0


@pytest.mark.parametrize("seed", range(40))
def test_any_scribble_gives_boxes_within_the_image(seed):
    rng = np.random.default_rng(seed)
    width, height = (int(side) for side in np.exp(rng.uniform(0, 6.8, 2)))
    image = Image.new("L", (width, height), 240)
    for x, y, size, kind in rng.random((rng.integers(300), 4)):
        box = x * width, y * height, x * width + 30 * size, y * height + 30 * size
        ImageDraw.Draw(image).arc(box, 0, 100 + 300 * kind, 0, 2)
    segments = analyse(np.asarray(image)).segments
    assert ((segments.boxes >= 0) & (segments.boxes <= [width, height] * 2)).all()
    assert (segments.spans["stop"] <= segments.strip.shape[1]).all()
    assert (segments.spans["start"] < segments.spans["pause"]).all()
