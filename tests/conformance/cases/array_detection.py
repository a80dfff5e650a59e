"""Boxes and regions for object detection."""

from ..case import case, floats, given, ints, layer

ANCHORS = given([[0, 0, 3, 3], [1, 1, 2.5, 6], [10, 4, 18, 9]])
TRUTHS = given([[0, 0, 1, 1], [2, 1, 12, 7], [10, 5, 17, 9]])
DELTAS = given([[0.5, 0.25, 0, 0], [0, -0.3, 9, -9], [0.4, 0.1, 0.3, 0.2]])
SCALING = "means=(0.1, 0.0, -0.1, 0.2), stds=(0.1, 0.1, 0.2, 0.2)"
# The best box suppresses the second, so the third survives although the second covers it.
CHAIN = given([[2, 0, 6, 4, 0.7], [9, 9, 11, 11, 0.1], [0, 0, 4, 4, 0.9], [1, 0, 5, 4, 0.8], [0, 0, 4, 2, 0.3]])
FEATURES = floats(2, 2, 4, 5)
REGIONS = given([[0, 1, 0.5, 3.2, 2.9], [1, -3, -2.5, 9, 7], [1, 2, 2, 2.2, 2.1]])
IMAGES = floats(2, 4, 5, 2)
CROPS = given([[0.1, 0.2, 0.9, 0.7], [0.8, -0.2, 0.3, 1.1], [0.05, 0.1, 0.4, 0.45]])
CROPPED = given([0, 1, 1], "int32")

CASES = [
    case(
        "ops.deformable_conv2d(x, w, offsets, (2, 2), (1, 1, 1, 1), (0, 0, 0, 0))",
        x=floats(2, 2, 3, 4),
        w=floats(3, 2, 2, 2),
        offsets=floats(2, 12, 2, 3),
    ),
    case(
        "ops.deformable_conv2d(x, w, offsets, (2, 3), (1, 1, 2, 1), (1, 0, 2, 1), b, (1, 1, 1, 2), 2, 2)",
        x=floats(1, 4, 3, 4),
        w=floats(2, 2, 2, 3),
        offsets=floats(1, 36, 2, 3),
        b=floats(2),
    ),
    layer("ops.IOU()", ANCHORS, given([[0, 0, 1, 1], [2, 1, 12, 7]])),
    case("ops.IOU('iof')(a, b), ops.iou(a, b), ops.iou(a, b, mode='iof')", a=ANCHORS, b=TRUTHS),
    layer("ops.BoundingBoxEncode()", ANCHORS, TRUTHS, grad=False),
    layer(f"ops.BoundingBoxEncode({SCALING})", ANCHORS, TRUTHS, grad=False),
    case("ops.bounding_box_encode(a, b)", a=ANCHORS, b=TRUTHS, grad=False),
    layer("ops.BoundingBoxDecode(max_shape=(10, 20))", ANCHORS, DELTAS, grad=False),
    layer(f"ops.BoundingBoxDecode((100, 50), {SCALING}, wh_ratio_clip=0.5)", ANCHORS, DELTAS, grad=False),
    case("ops.bounding_box_decode(a, d, (8, 16))", a=ANCHORS, d=DELTAS, grad=False),
    case(
        "ops.CheckValid()(boxes, metas), ops.check_valid(boxes, metas)",
        boxes=given([[0, 0, 39, 19], [0, 0, 40, 9], [0, 0, 9, 20], [-1, 0, 1, 1]]),
        metas=given([10, 20, 2]),
    ),
    *(layer(f"ops.NMSWithMask({threshold})", CHAIN, grad=False, host=True) for threshold in ("", "0.2", "0.7")),
    layer("ops.ROIAlign(2, 3, 1.0)", FEATURES, REGIONS),
    layer("ops.ROIAlign(2, 2, spatial_scale=0.5, sample_num=3, roi_end_mode=0)", FEATURES, REGIONS, grad=False),
    case(  # MindSpore's gradient overlooks roi_end_mode
        "ops.ROIAlign(1, 1, 1.0, 1, 0)(x, Tensor([[0, 0, 0, 2, 1]], ms.float32))",
        x=floats(1, 1, 2, 3),
        numpy=lambda x: x[..., 1:2].mean(2, keepdims=True),
    ),
    case("ops.CropAndResize()(x, boxes, i, (2, 3))", x=IMAGES, boxes=CROPS, i=CROPPED),
    case("ops.CropAndResize('nearest', -1.0)(x, boxes, i, (3, 3))", x=IMAGES, boxes=CROPS, i=CROPPED, grad=False),
    case("ops.CropAndResize('bilinear_v2')(x, boxes, i, (2, 3))", x=IMAGES, boxes=CROPS, i=CROPPED, grad=False),
    case("ops.crop_and_resize(x, boxes, i, (1, 2))", x=ints(2, 4, 5, 1, high=9), boxes=CROPS, i=CROPPED, grad=False),
]
