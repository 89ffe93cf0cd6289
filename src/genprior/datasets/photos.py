"""Photographs: a few that ship with the package, one of a user's own, or a folder of them."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageCms
from torch import Tensor

from genprior.core.records import PathLike
from genprior.datasets.opening import PictureSource, has_deep_pixels, open_upright
from genprior.inputs import check_choice, check_count

PHOTOS = ("astronaut", "cat", "coffee", "rocket", "camera", "grass")

_SAMPLES = Path(__file__).with_name("samples") / "photos"
_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp")
_WHITE_OF_16_BITS = 2**16 - 1


def photo(name: str, *, longest: int | None = None) -> Tensor:
    """A free photograph of 256×256 pixels, as `read_photo` gives it.

    ``"astronaut"``, ``"cat"``, ``"coffee"`` and ``"rocket"`` are in colour, and ``"camera"`` and
    ``"grass"`` are grey. No shipped prior was trained on any of them.

    Examples
    --------
    >>> gp.datasets.photo("cat", longest=64).shape
    torch.Size([64, 64, 3])
    """
    return read_photo(_SAMPLES / f"{check_choice(name, PHOTOS, 'photo')}.png", longest=longest)


def read_photo(source: PictureSource, *, longest: int | None = None) -> Tensor:
    """A picture in [0, 1], as float32: ``(H, W, 3)`` in RGB, or ``(H, W)`` if it is grey.

    It is turned upright by its EXIF tag and converted to sRGB by its colour profile. Anything
    transparent is laid on white. Of an animation, the first frame is read.

    Parameters
    ----------
    source
        A path or binary file in any format that pillow reads, or a pillow image.
    longest
        Reduce the picture, in proportion, until no side is longer than this.

    Examples
    --------
    >>> from PIL import Image
    >>> gp.datasets.read_photo(Image.new("RGB", (300, 200), "navy"), longest=150).shape
    torch.Size([100, 150, 3])
    """
    picture = open_upright(source)
    deep = has_deep_pixels(picture)
    picture = _deep_grey(picture) if deep else _flat(picture)
    if longest is not None:
        picture.thumbnail((check_count(longest, "longest"),) * 2, Image.Resampling.LANCZOS, None)
    pixels = torch.from_numpy(np.array(picture, dtype=np.float32))
    white = 1 if deep else 255
    return pixels.div_(white).clamp_(0, 1)  # in place: a camera's picture is 150 MB as floats


def _flat(picture: Image.Image) -> Image.Image:
    """A copy in sRGB or grey, with nothing transparent."""
    mode = "L" if picture.mode in ("1", "L", "LA", "La") else "RGB"
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    if mode == "RGB" and (profile := picture.info.get("icc_profile")):
        picture = picture if picture.mode == "CMYK" else picture.convert("RGB")
        srgb = ImageCms.createProfile("sRGB")
        with suppress(ImageCms.PyCMSError):  # viewers ignore a broken profile too
            converted = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), srgb, outputMode=mode
            )
            picture = converted or picture
    if alpha is None:
        return picture.convert(mode)
    sheet = Image.new(mode, picture.size, "white")
    sheet.paste(picture.convert("RGBA").convert(mode), mask=alpha)
    return sheet


def _deep_grey(picture: Image.Image) -> Image.Image:
    """Integers of 16 bits or floats, as floats in [0, 1]."""
    white = 1 if picture.mode == "F" else _WHITE_OF_16_BITS
    pixels = np.asarray(picture).astype(np.float32)
    if not (pixels.min() >= 0 and pixels.max() <= white):
        raise ValueError(
            f"source has pixels from {pixels.min():g} to {pixels.max():g}, outside 0 to {white}, "
            "so its white is not known: read it with NumPy, and scale it to [0, 1]"
        )
    return Image.fromarray(pixels / white)


def read_photos(folder: PathLike) -> Iterator[Image.Image]:
    """The pictures in ``folder`` and below it, in order of path, upright and in RGB."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder of pictures at {folder}")
    # macOS adds a hidden "._name.jpg" beside each file that it copies.
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in _SUFFIXES)
    if not paths:
        raise ValueError(f"{folder} holds no pictures: no name ends in {', '.join(_SUFFIXES)}")
    return map(_read_photo, paths)


def _read_photo(path: Path) -> Image.Image:
    picture = open_upright(path)
    if has_deep_pixels(picture):
        raise ValueError(f"{path} has more than 8 bits a pixel, in unknown units: save it with 8")
    return _flat(picture).convert("RGB")
