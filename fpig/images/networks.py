"""A pretrained network as the describer of pictures: it sees subjects, and not only layout."""

import os
import threading
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fpig.errors import InputError, MissingExtraError

ModelName = str | os.PathLike[str]
"""A model's name on the Hugging Face hub, or its folder."""
LEAST_SIDE = 256  # Most networks crop 224 pixels from this many.


class Network:
    """Gives a picture the pooled output of a model that the `transformers` library can load."""

    def __init__(self, name: str, may_download: bool) -> None:
        if not all(map(find_spec, ("torch", "transformers"))):
            raise MissingExtraError("A pretrained model", "pretrained")
        from transformers import AutoImageProcessor, AutoModel
        from transformers.utils import logging

        logging.set_verbosity_error()  # It would list the unused weights of a classifier's head.
        logging.disable_progress_bar()
        # Other weights are pickles, and a model's own code is never run.
        options: dict[str, Any] = {"local_files_only": not may_download, "trust_remote_code": False}
        try:
            self._prepare = AutoImageProcessor.from_pretrained(name, **options)
            self._model = AutoModel.from_pretrained(name, use_safetensors=True, **options).eval()
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            hint = "" if may_download else " Name it again, as the model, to download it."
            raise InputError(
                f"Cannot load {name!r} as a model of pictures: {cause}{hint}"
            ) from error
        self._lock = threading.Lock()  # The network has threads of its own.

    def describe(self, picture: np.ndarray) -> np.ndarray:
        """Return the features of an 8-bit RGB picture, as a unit vector."""
        import torch

        pixels = self._prepare(Image.fromarray(picture), return_tensors="pt")["pixel_values"]
        with self._lock, torch.inference_mode():
            if hasattr(self._model, "vision_model"):  # Such as CLIP, which also reads text.
                output = self._model.vision_model(pixel_values=pixels)
            else:
                output = self._model(pixel_values=pixels)
        # A transformer's pooling layer may have no trained weights; its first token has.
        states = output.last_hidden_state
        features = (states[0, 0] if states.ndim == 3 else states[0].mean((1, 2))).float().numpy()
        return features / max(float(np.linalg.norm(features)), 1e-9)


def model_key(name: ModelName) -> str:
    """Return the text by which an index remembers a model: a folder's is its whole path."""
    return str(Path(name).resolve()) if Path(name).is_dir() else str(name)


@lru_cache(maxsize=2)
def load_network(name: str, may_download: bool) -> Network:
    return Network(name, may_download)
