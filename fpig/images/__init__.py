"""Search and cluster folders of images."""

from importlib.util import find_spec

from fpig.errors import MissingExtraError

if not all(map(find_spec, ("cv2", "PIL", "pypdfium2"))):
    raise MissingExtraError("Work on images and scanned pages", "images")

from fpig.images.clustering import cluster_images
from fpig.images.duplicates import find_duplicates
from fpig.images.index import ImageIndex

__all__ = ["ImageIndex", "cluster_images", "find_duplicates"]
