"""Image sources and transforms, under their present and their older names."""

from ..interface.mapping import alias, note, runtime

_VISION = "dataset.vision"
_EVERYWHERE = """AutoContrast CenterCrop Decode Equalize HWC2CHW Invert Normalize Pad RandomAffine
    RandomColor RandomColorAdjust RandomCrop RandomHorizontalFlip RandomResizedCrop RandomRotation RandomSharpness
    RandomVerticalFlip Resize UniformAugment"""
_ON_ARRAYS = """AdjustGamma Crop CutOut GaussianBlur HorizontalFlip MixUpBatch RandomCropDecodeResize RandomPosterize
    RandomResize RandomSelectSubpolicy RandomSolarize Rescale Rotate VerticalFlip"""
_IN_PYTHON = "FiveCrop Grayscale RandomErasing RandomGrayscale TenCrop ToPIL ToTensor ToType"
_VERSION_BOUND = "AdjustHue Affine RandomAffine RandomColorAdjust RandomRotation Rotate"

MAPPINGS = [
    runtime("dataset", "Cifar10Dataset Cifar100Dataset FashionMnistDataset ImageFolderDataset MnistDataset PKSampler"),
    runtime("dataset", "CocoDataset ManifestDataset VOCDataset CelebADataset CityscapesDataset FlickrDataset"),
    runtime("dataset", "EMnistDataset KMnistDataset STL10Dataset SVHNDataset"),
    note("dataset.CocoDataset dataset.VOCDataset", "`extra_metadata` is refused."),
    note("dataset.CityscapesDataset", "The task `polygon` is refused."),
    note("dataset.Cifar10Dataset dataset.Cifar100Dataset", "Files may hold any number of images."),
    runtime(_VISION, f"{_EVERYWHERE} {_ON_ARRAYS} {_IN_PYTHON} Border Inter ToNumpy Affine Posterize Solarize"),
    runtime(_VISION, "AdjustBrightness AdjustContrast AdjustHue AdjustSaturation AdjustSharpness"),
    runtime(_VISION, "ConvertColor ConvertMode"),
    runtime(f"{_VISION}.c_transforms", f"{_EVERYWHERE} {_ON_ARRAYS}"),
    runtime(f"{_VISION}.py_transforms", f"{_EVERYWHERE} {_IN_PYTHON} Cutout"),
    *(
        alias(f"{_VISION}.{older}.{name}", f"{_VISION}.{name}")
        for older in ("c_transforms", "py_transforms")
        for name in ("Border", "Inter")
    ),
    note(
        f"{_VISION}.py_transforms.Pad {_VISION}.py_transforms.RandomCrop",
        "One number as `fill_value` fills all channels; MindSpore filled only the red one.",
    ),
    runtime(f"{_VISION}.py_transforms_util", "adjust_brightness adjust_contrast adjust_hue adjust_saturation"),
    runtime(f"{_VISION}.py_transforms_util", "augment_error_message is_pil"),
    runtime(_VISION, "NormalizePad"),
    note(f"{_VISION}.NormalizePad", "Keeps each pixel's channels together in HWC images; MindSpore scrambles them."),
    note(f"{_VISION}.AdjustHue", "Shifts the hue of float images too; MindSpore scrambles them."),
    note(
        " ".join(f"{_VISION}.{name}" for name in _VERSION_BOUND.split()),
        "Under OpenCV 5, shifted hues and interpolated warps can be one level from MindSpore's.",
    ),
    note(f"{_VISION}.RandomAffine", "Fills PIL images too; MindSpore ignores `fill_value` under Pillow 10 and later."),
    note(
        f"{_VISION}.RandomCropDecodeResize",
        "Decodes the whole image, so colours along the edges of a JPEG's crop can differ from MindSpore's.",
    ),
    runtime("dataset.transforms.c_transforms", "Compose Concatenate Duplicate Fill Mask OneHot PadEnd RandomApply"),
    runtime("dataset.transforms.c_transforms", "RandomChoice Relational Slice TypeCast"),
    runtime("dataset.transforms.py_transforms", "Compose OneHotOp RandomApply RandomChoice RandomOrder"),
]
