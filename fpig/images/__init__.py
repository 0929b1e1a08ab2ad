"""Search and cluster folders of images."""

from importlib.util import find_spec

from fpig.errors import MissingExtraError

if not all(map(find_spec, ("cv2", "PIL", "pypdfium2"))):
    raise MissingExtraError("Work on images and scanned pages", "images")
