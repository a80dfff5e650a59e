"""Image transforms, whose integer pixels must be exactly MindSpore's. Random ones get ranges of one value, or are
compared by the set of their outcomes."""

# ruff: noqa: E501 (a case is one expression)

from ..case import case

PRELUDE = """
import io
import zlib

from PIL import Image

import mindspore.dataset as ds
from mindspore.dataset.vision import Border, Inter

def picture(*shape, dtype="uint8"):
    return np.random.RandomState(sum(shape)).randint(10, 240, shape or (23, 37, 3)).astype(dtype)

def pil(*shape):
    return Image.fromarray(picture(*shape))

def encoded(kind, *shape):
    file = io.BytesIO()
    pil(*shape).save(file, kind)
    return np.frombuffer(file.getvalue(), np.uint8)

def seen(image):
    if isinstance(image, tuple):
        return [seen(each) for each in image]
    array = np.array(image)
    exact = array.dtype.kind != "f"
    return isinstance(image, Image.Image), str(array.dtype), array.shape, zlib.crc32(array.tobytes()) if exact else array

def on(image, *transforms):
    return [seen(transform(image)) for transform in transforms]

def both(*transforms):
    return on(picture(), *transforms), on(pil(), *transforms)

def within_a_level(*transforms):
    # For pixels that depend on OpenCV's version. In these units, the tolerance of 5e-5 is one level but not two.
    return [transform(picture(6, 7, 3)) / 25000 for transform in transforms], on(pil(), *transforms)

def piped(image, transforms, count=1):
    rows = ds.NumpySlicesDataset([image] * count, ["image"], shuffle=False).map(transforms, num_parallel_workers=1)
    return [row[0] for row in rows.create_tuple_iterator(num_epochs=1, output_numpy=True)]

def outcomes(image, transforms, count=120):
    ds.config.set_seed(1)
    return sorted({zlib.crc32(each.tobytes()) for each in piped(image, transforms, count)})

def agree(transform):
    rows = ds.NumpySlicesDataset(([picture()] * 8,) * 2, ["a", "b"]).map(transform, ["a", "b"])
    return all((row[0] == row[1]).all() for row in rows.create_tuple_iterator(num_epochs=1, output_numpy=True))
"""
CURRENT = """
from mindspore.dataset import transforms as T
from mindspore.dataset import vision as V
from mindspore.dataset.vision import py_transforms_util as util
"""
OLDER = """
import mindspore.dataset.transforms.c_transforms as C2
import mindspore.dataset.transforms.py_transforms as P2
import mindspore.dataset.vision.c_transforms as C
import mindspore.dataset.vision.py_transforms as P
"""


def image(code, **options):
    return case(code, prelude=PRELUDE + CURRENT, grad=False, host=True, **options)


def older(code):
    return case(code, prelude=PRELUDE + OLDER, grad=False, host=True, dialect="2.0")


def made(module, calls):
    return ", ".join(f"{module}.{call}" for call in calls)


EVERYWHERE = [
    "AutoContrast(2.5, [12])", "CenterCrop(8)", "Equalize()", "Invert()", "Pad((1, 2), (7, 8, 9))",
    "RandomAffine(0, scale=(2, 2))", "RandomColor((0.4, 0.4))", "RandomColorAdjust()",
    "RandomCrop((25, 41), (2, 1))", "RandomHorizontalFlip(1.0)", "RandomResizedCrop(9, (1, 1), (1, 1))",
    "RandomRotation((90, 90))", "RandomSharpness((1.6, 1.6))", "RandomVerticalFlip(1.0)", "Resize(11)",
]  # fmt: skip
ON_ARRAYS = [
    "AdjustGamma(0.6, 0.9)", "Crop((2, 3), (4, 5))", "GaussianBlur(5)", "HorizontalFlip()", "VerticalFlip()", "RandomPosterize(3)",
    "RandomResize((23, 37))", "RandomSolarize((99, 99))", "Rotate(90)", "HWC2CHW()",
]  # fmt: skip
ON_PILLOW = ["FiveCrop((6, 8))", "TenCrop(5)", "Grayscale()", "Grayscale(3)", "RandomGrayscale(1.0)"]
ON_FLOATS = ["Rescale(0.5, -1)", "Normalize([1, 2, 3], [4, 5, 6])"]

CASES = [
    *(image(f"both(V.{call})") for call in EVERYWHERE),
    image(f"on(picture(), {made('V', ON_ARRAYS)}), on(pil(), V.HorizontalFlip())"),
    image(f"on(pil(), {made('V', ON_PILLOW)}, V.TenCrop(5, True), V.ToNumpy())"),
    image(f"on(picture(2, 2, 3), {made('V', ON_FLOATS)}, V.ToTensor(), V.ToType(np.float64))"),
    # Formats.
    image("[on(encoded(kind), V.Decode(), V.Decode(True)) for kind in ('JPEG', 'PNG', 'BMP')]"),
    image("on(encoded('JPEG', 9, 9), V.Decode()), on(encoded('PNG', 5, 6, 4).tobytes(), V.Decode(), V.Decode(True))"),
    image("V.Decode()(picture(30))", raises=True),
    image("on(picture(2, 3), V.ToTensor(), V.HWC2CHW(), V.ToPIL(), V.Normalize([9], [2])), on(pil(1, 2, 3), V.ToTensor())"),
    image("on(picture(3, 1, 2, dtype='float64'), V.Normalize([1, 2, 3], [4, 5, 6], False))"),
    image("V.Normalize([1, 2, 3], [1, 1, 1])(picture(3, 4, 5))", raises=True),
    image("on(picture(3, 1, 2), V.NormalizePad([1, 2, 3], [4, 5, 6], is_hwc=False))"),
    image(
        "V.NormalizePad([1], [2])(np.array([[[3, 5, 7], [9, 11, 13]]], 'uint8')).astype(int).tolist()",
        numpy=lambda: [[[1, 2, 3, 0], [4, 5, 6, 0]]],
    ),
    # Sizes.
    image("both(*[V.Resize(size, mode) for size in (7, 40, (9, 50)) for mode in (Inter.NEAREST, Inter.LINEAR, Inter.CUBIC)])"),
    image("on(picture(), V.Resize(9, Inter.AREA), V.Resize(9, Inter.PILCUBIC)), on(pil(), V.Resize(9, Inter.ANTIALIAS))"),
    image("[(V.Resize(n)(picture(h, w)).shape, V.Resize(n)(pil(h, w)).size) for n in (7, 15) for h in (3, 7, 15) for w in range(3, 50, 2)]"),
    image("on(picture(28, 28, 1), V.Resize(32), V.Pad(1), V.CenterCrop(5), V.RandomHorizontalFlip(1.0), V.HWC2CHW())"),
    image("on(picture(4, 5, 1, dtype='float32'), V.Resize((3, 3)), V.Resize(2, Inter.CUBIC))"),
    image("on(picture(2, 6, 7, 3), V.Resize(4), V.CenterCrop(3), V.RandomHorizontalFlip(1.0))"),
    image("both(*[V.CenterCrop(size) for size in (10, 12, (26, 5), (5, 40), 42)])"),
    image("both(*[V.Pad((1, 2, 3, 4), (5, 6, 7), mode) for mode in Border]), on(pil(5, 6), V.Pad(1, 9))"),
    image("V.Crop((20, 0), 5)(picture())", raises=True),
    image("both(V.RandomResizedCrop((4, 6), (1, 1), (2.1, 2.1)), V.RandomResizedCrop(5, (1, 1), (0.7, 0.7), Inter.BICUBIC))"),
    image("on(encoded('PNG'), V.RandomCropDecodeResize(8, (1, 1), (1, 1))), on(encoded('JPEG', 16, 16, 3), V.RandomCropDecodeResize(9, (1, 1), (1, 1)))"),
    # Warps.
    image("both(V.RandomRotation((33, 33)), V.RandomRotation((-20, -20), Inter.NEAREST, True, (3, 4), (1, 2, 3)))"),
    image("within_a_level(V.RandomRotation((33, 33), Inter.BILINEAR), V.RandomRotation((70, 70), Inter.BICUBIC, True))"),
    image("within_a_level(V.RandomAffine((17, 17), None, (0.8, 0.8), (9, 9, -5, -5), Inter.BILINEAR))"),
    image("both(V.RandomAffine(0, shear=(8, 8))), on(picture(), V.RandomAffine((40, 40), fill_value=(1, 2, 3)))"),
    image("on(picture(), V.RandomAffine(0, (0.2, 0.2)), V.RandomAffine(0, (0, 0, -0.3, -0.3)), V.Affine(25, (0.1, 0.2), 1.2, 7))"),
    # Colours.
    *(image(f"both(V.Adjust{name}(0.3), V.Adjust{name}(1.7))") for name in ("Brightness", "Contrast", "Saturation")),
    image("within_a_level(V.AdjustHue(0.3)), V.AdjustHue(-0.2)(picture(2, 3, 3)) / 25000"),
    image("both(V.RandomColorAdjust(), V.AutoContrast(), V.AdjustGamma(1.4, 1.2)), on(picture(), V.AdjustSharpness(0.2))"),
    image("on(picture(2, 2, 3, dtype='float32') / 255, V.AdjustBrightness(1.5), V.AdjustContrast(0.5), V.AdjustGamma(2, 1.1))"),
    image("on(picture(), *[V.RandomColorAdjust(**{name: (1.3, 1.3)}) for name in ('brightness', 'contrast', 'saturation')])"),
    image("on(picture(), V.Posterize(2), V.Solarize((50, 150)), V.Solarize(80), V.GaussianBlur((3, 5), (0.7, 2.0)))"),
    image("[seen(f(pil(), 0.3)) for f in (util.adjust_brightness, util.adjust_contrast, util.adjust_hue, util.adjust_saturation)]"),
    image("util.is_pil(pil()), util.is_pil(picture()), 'int' in util.augment_error_message.format(int)"),
    # In `map`, a transform follows the one before it, and a function's image becomes an array.
    image("[seen(piped(picture(), [first, V.Resize(9), V.Equalize()])[0]) for first in (V.ToPIL(), Image.fromarray, V.Invert())]"),
    image("piped(encoded('PNG'), T.Compose([V.Decode(True), V.Resize(2), V.ToTensor(), V.Normalize([0.5], [2], False)]))"),
    image("both(T.Compose([V.Resize(9), V.Invert()])), on(picture(), T.Compose([V.ToPIL(), V.Resize(9)]))"),
    image("seen(piped(picture(), [V.ToPIL(), T.RandomApply([V.Resize(9)], 1.0), T.RandomChoice([V.Resize(5)])])[0])"),
    # Random draws.
    image("[outcomes(picture(3, 4), [*first, V.RandomCrop((2, 3), (0, 1, 0, 0))]) for first in ([], [V.ToPIL()])]"),
    image("[outcomes(picture(2, 3), [*first, V.RandomCrop(3, None, True, 5)]) for first in ([], [V.ToPIL()])]"),
    image("outcomes(picture(4, 4), V.RandomResizedCrop(3, (0.25, 0.5), (1, 1)), 300), outcomes(picture(), V.RandomResize(9))"),
    image("[outcomes(picture(2, 2), f) for f in (V.RandomHorizontalFlip(), V.RandomVerticalFlip(), V.RandomPosterize((4, 5)))]"),
    image("outcomes(picture(3, 3, 1), V.CutOut(2), 500), outcomes(picture(1, 2, 2), V.CutOut(1, 2, False), 1500)"),
    image("outcomes(picture(3, 4, 4), V.RandomErasing(0.8, (0.25, 0.25), (1, 1), (1, 2, 3)))"),
    image("outcomes(picture(2, 2, 3), V.UniformAugment([V.Invert(), V.HorizontalFlip(), V.Posterize(2)]), 200)"),
    image("outcomes(picture(2, 2, 3), V.RandomSelectSubpolicy([[(V.Invert(), 0.5), (V.Pad(1), 1)], [(V.VerticalFlip(), 0.5)]]))"),
    image("[agree(each) for each in (V.RandomCrop(5), V.RandomResizedCrop(5), V.RandomHorizontalFlip())]"),
    image(
        """
        images, labels = V.MixUpBatch()(np.arange(4, dtype="float32").reshape(4, 1, 1, 1), np.eye(4, dtype="int32"))
        images.ravel() - labels @ np.arange(4, dtype="float32"), labels.sum(0), labels.sum(1)
        """
    ),
    # The older names.
    older(f"both({made('C', EVERYWHERE)}), on(picture(), {made('C', ON_ARRAYS)})"),
    older(f"on(pil(), {made('P', EVERYWHERE + ON_PILLOW)})"),
    older(f"on(picture(2, 2, 3), {made('C', ON_FLOATS)}, P.ToTensor(), P.ToType(np.int32), P.HWC2CHW(), P.ToPIL())"),
    older("on(encoded('PNG'), C.Decode(True), P.Decode(), C.RandomCropDecodeResize(8, (1, 1), (1, 1), C.Inter.AREA))"),
    older("both(C.Pad(2, 0, C.Border.EDGE)), on(pil(), P.Pad(2, 0, P.Border.REFLECT), P.Resize(5, P.Inter.NEAREST))"),
    older("on(picture(3, 1, 2, dtype='float64'), P.Normalize([0.1, 0.2, 0.3], [0.4, 0.5, 0.6]), P.RandomErasing(0.0))"),
    older("outcomes(picture(1, 3, 3), P.Cutout(2), 300), outcomes(picture(2, 2, 1), C.CutOut(1), 200)"),
    older("outcomes(picture(2, 2, 3), [P.ToPIL(), P.UniformAugment([P.Invert()], 1), np.array]), outcomes(picture(2, 2, 3), C.UniformAugment([C.Invert()], 1))"),
    older("on(picture(), C.RandomSelectSubpolicy([[(C.Invert(), 1)]])), C.MixUpBatch()(picture(1, 2, 2, 3), np.ones((1, 2)))"),
    older("on(pil(), P2.Compose([P.Resize(5)]), P2.RandomApply([P.Invert()], 1.0), P2.RandomChoice([P.Invert()]), P2.RandomOrder([P.Invert()]))"),
    older("piped(picture(), P2.Compose([Image.fromarray, P.Resize(2), P.ToTensor()])), P2.OneHotOp(3, 0.3)(np.array([1]))"),
    older("on(np.arange(3), C2.TypeCast(ms.int8), C2.OneHot(3), C2.Duplicate(), C2.Fill(1), C2.PadEnd([4]), C2.Slice(1), C2.Concatenate())"),
    older("mask = C2.Mask(C2.Relational.EQ, 1)\non(np.arange(3), C2.Compose([mask]), C2.RandomApply([mask], 1.0), C2.RandomChoice([mask]))"),
]  # fmt: skip
