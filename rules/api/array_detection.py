"""Boxes and regions for object detection."""

from ..interface.mapping import note, runtime

MAPPINGS = [
    runtime("ops", "IOU iou BoundingBoxEncode bounding_box_encode BoundingBoxDecode bounding_box_decode"),
    runtime("ops", "CheckValid check_valid NMSWithMask ROIAlign CropAndResize crop_and_resize deformable_conv2d"),
    note(
        "ops.IOU ops.iou ops.BoundingBoxEncode ops.BoundingBoxDecode ops.NMSWithMask ops.ROIAlign",
        "Follows MindSpore's CPU kernel. Half-precision boxes are computed in float32.",
    ),
    note(
        "ops.NMSWithMask",
        "The boxes come back sorted by score, as on CPU and GPU, and boxes of equal score keep their order. "
        "Rows must have five columns.",
    ),
    note(
        "ops.ROIAlign",
        "`sample_num` must be positive. The gradient follows `roi_end_mode`, which MindSpore's overlooks.",
    ),
]
