"""Operators that resize, shuffle, sample or normalise an image."""

import math

import numpy as np
from graph import Unsuitable, chain, generates
from products import conv, window
from values import F32, I64, PLAIN

COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")


def plain_image(g, operator, low=3, high=5):
    """Where an interpolation gives a pixel no weight, an infinity has no one right result."""
    sizes = [g.between(1, 7) for _ in range(g.between(low, high) - 2)]
    x = g.first(
        operator, low, high, PLAIN, (g.between(1, 3), g.pick(1, 2, 4, 6, 18), *sizes), False
    )
    if x.dtype != F32 or not (abs(x.value) < 1e4).all():
        raise Unsuitable
    return x


def with_infinity(g, x):
    """It must reach no output that its own taps do not."""
    if g.chance(0.7):
        return x
    spike = np.zeros(x.shape, F32)
    spike.flat[g.between(0, spike.size - 1)] = np.inf
    return g.add("Add", x, g.input(spike))


def parameter(g, *shape):
    return g.operand(g.array(shape, F32, PLAIN), constant=0.8)


@generates("Resize", "Upsample")
def resize(g, operator):
    if operator == "Upsample" and g.opset > 9:
        g.opset = 9 if not g.nodes else g.opset
    if operator == "Upsample" and g.opset > 9:
        raise Unsuitable
    x = plain_image(g, operator, 3, 4)
    factors = (1, 2, 2, 3, 1.5, 2.25) + (0.5, 0.75) * (operator == "Resize")
    scales = [1, 1] + [g.pick(*(f for f in factors if f * n >= 1)) for n in x.shape[2:]]
    if g.opset < 11:
        mode = g.pick("nearest", "linear")
        if g.opset < 9:
            return g.add(operator, x, scales=[float(s) for s in scales], mode=mode)
        return g.add(operator, x, g.constant(scales, F32), mode=mode)
    mode = g.pick("nearest", "linear", "cubic")
    coordinates = g.pick(*COORDINATES, *["half_pixel_symmetric"] * (g.opset >= 19))
    roi, sizes, nothing = g.constant([], F32), None, g.constant([], F32)
    if g.chance(0.4):
        sizes = g.constant([*x.shape[:2], *(g.between(1, 12) for _ in x.shape[2:])], I64)
        if mode != "nearest" and g.chance(0.3):
            ends = [[a, a, *(a + g.pick(-0.21, 0, 0.13) for _ in x.shape[2:])] for a in (0, 1)]
            coordinates, roi = "tf_crop_and_resize", g.operand(np.array(ends, F32).ravel())
    return g.add(
        operator,
        x,
        roi,
        g.constant(scales, F32) if sizes is None else nothing if g.opset < 13 else None,
        sizes,
        mode=mode,
        coordinate_transformation_mode=coordinates,
        nearest_mode=g.pick(None, "round_prefer_ceil", "floor", "ceil"),
        cubic_coeff_a=g.pick(None, -0.5),
        exclude_outside=g.pick(None, 1) if mode == "cubic" else None,
        antialias=g.pick(None, 1) if mode != "nearest" else None,
        extrapolation_value=g.pick(None, 2.5),
    )


@generates("DepthToSpace", "SpaceToDepth")
def shuffle(g, operator):
    block, spreads = g.pick(1, 2, 2, 3), operator == "DepthToSpace"
    sizes = [g.between(1, 4) * (1 if spreads else block) for _ in range(2)]
    channels = g.pick(1, 2, 5) * (block * block if spreads else 1)
    x = g.first(operator, 4, 4, shape=(g.between(1, 3), channels, *sizes), empty=False)
    if x.shape[1] % block**2 if spreads else x.shape[2] % block or x.shape[3] % block:
        raise Unsuitable
    return g.add(operator, x, blocksize=block, mode=g.pick(None, "CRD", "DCR"))


@generates("ConvTranspose")
def conv_transpose(g, operator):
    x = with_infinity(g, plain_image(g, operator))
    channels, sizes = x.shape[1], x.shape[2:]
    group = g.pick(1, 1, channels, 2 - channels % 2)
    kernel, strides = ([g.between(1, high) for _ in sizes] for high in (4, 3))
    dilations = [g.pick(1, 1, 1, 2) for _ in sizes]
    more = [g.between(0, stride - 1) * g.chance(0.3) for stride in strides]
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(kernel, dilations, strict=True)]
    full = [(n - 1) * s + k + m for n, s, k, m in zip(sizes, strides, spans, more, strict=True)]
    settings = g.pick(
        {},
        {"pads": [g.between(0, min(4, (size - 1) // 2)) for size in full * 2]},
        {"pads": [g.between(0, min(4, (size - 1) // 2)) for size in full * 2]},
        {"output_shape": [g.between(max(1, size - 2), size) for size in full]},
        {"auto_pad": g.pick("SAME_UPPER", "SAME_LOWER")},
    )
    if "auto_pad" in settings and any(k < s for k, s in zip(spans, strides, strict=True)):
        settings = {}
    units = g.pick(1, 2, 5, 16) if group < 3 else g.between(1, 2)
    weight = parameter(g, channels, units, *kernel)
    bias = parameter(g, units * group) if g.chance(0.6) else None
    settings |= {"strides": strides, "dilations": dilations, "output_padding": more}
    return g.add(operator, x, weight, bias, group=group, **settings)


@generates("Col2Im")
def col2im(g, operator):
    if g.reached is not None:
        raise Unsuitable
    axes = range(g.pick(2, 2, 3))
    block, strides, dilations = ([g.between(1, high) for _ in axes] for high in (3, 3, 2))
    pads = [g.between(0, 1) for _ in [*axes, *axes]]
    spans = [(block[i] - 1) * dilations[i] + 1 for i in axes]
    sizes = [span + g.between(0, 4) for span in spans]
    count = math.prod(
        (sizes[i] + sum(pads[i :: len(axes)]) - spans[i]) // strides[i] + 1 for i in axes
    )
    x = g.input(g.array((g.between(1, 2), g.between(1, 3) * math.prod(block), count), F32, PLAIN))
    x = with_infinity(g, x)
    settings = {"strides": strides, "dilations": dilations, "pads": pads}
    return g.add(operator, x, image_shape=sizes, block_shape=block, **settings)


@generates("InstanceNormalization", "GroupNormalization")
def group_norm(g, operator):
    if operator == "GroupNormalization" and g.opset < 21:  # its first version was withdrawn
        g.opset = 21 if not g.nodes else g.opset
    if operator == "GroupNormalization" and g.opset < 21:
        raise Unsuitable
    x = plain_image(g, operator)
    channels = x.shape[1]
    groups = g.pick(*(n for n in (1, 2, 3, channels) if channels % n == 0))
    scale, bias = parameter(g, channels), parameter(g, channels)
    return g.add(operator, x, scale, bias, num_groups=groups, epsilon=g.pick(None, 0.01))


@generates("LRN")
def response_norm(g, operator):
    x = plain_image(g, operator, 4, 4)
    settings = {"alpha": g.pick(None, 0.3), "beta": g.pick(None, 0.5), "bias": g.pick(None, 2.0)}
    return g.add(operator, x, size=g.between(1, 5), **settings)


@generates("LpPool", "GlobalLpPool")
def lp_pool(g, operator):
    x = plain_image(g, operator)
    settings = window(g, operator, x) if operator == "LpPool" else {}
    return g.add(operator, x, p=g.pick(None, 1, 3), ceil_mode=g.pick(None, 1), **settings)


@generates("MaxUnpool")
def max_unpool(g, operator):
    x = plain_image(g, "MaxPool")
    kernel = [g.between(1, min(size, 3)) for size in x.shape[2:]]
    settings = {"kernel_shape": kernel, "strides": kernel}
    pooled, indices = g.add("MaxPool", x, outputs=2, **settings)
    return g.add(operator, pooled, indices, output_shape=list(x.shape), **settings)


@generates("GridSample")
def grid_sample(g, operator):
    x = plain_image(g, operator, 4, 4 + (g.opset >= 20))
    shape = (x.shape[0], *(g.between(1, 4) for _ in x.shape[2:]), x.rank - 2)
    modes = ("linear", "cubic") if g.opset >= 20 else ("bilinear", "bicubic")
    return g.add(
        operator,
        x,
        g.operand(g.rng.uniform(-1.6, 1.6, shape).astype(F32)),
        mode=g.pick(None, "nearest", *modes[: 6 - x.rank]),
        padding_mode=g.pick(None, "border", "reflection"),
        align_corners=g.pick(None, 1) if min(x.shape[2:]) > 1 else None,
    )


@generates("AffineGrid")
def affine_grid(g, operator):
    if g.reached is not None:
        raise Unsuitable
    batch, axes = g.between(1, 3), g.pick(2, 3)
    size = [batch, 3, *(g.between(2, 6) for _ in range(axes))]
    theta = g.input(g.array((batch, axes, axes + 1), F32, PLAIN))
    return g.add(operator, theta, size=size, align_corners=g.pick(None, 1))


@generates("RoiAlign")
def roi_align(g, operator):
    x, count = plain_image(g, operator, 4, 4), g.between(1, 4)
    mode = g.pick(None, None, "max")  # ONNX Runtime warns of a maximum over several samples
    corners = np.sort(g.rng.uniform(-2, 9, (count, 2, 2)), axis=1).reshape(count, 4)
    return g.add(
        operator,
        x,
        g.operand(corners.astype(F32)),
        g.operand(g.rng.integers(x.shape[0], size=count)),
        output_height=g.between(1, 3),
        output_width=g.between(1, 3),
        sampling_ratio=1 if mode else g.pick(None, 1, 2),
        spatial_scale=g.pick(None, 0.5),
        mode=mode,
        coordinate_transformation_mode=g.pick("half_pixel", "output_half_pixel"),
    )


@generates("DeformConv")
def deform_conv(g, operator):
    x = plain_image(g, operator, 4, 4)
    channels, kernel = x.shape[1], [g.between(1, min(size, 3)) for size in x.shape[2:]]
    group, offset_group = (g.pick(1, 2 - channels % 2) for _ in range(2))
    pad, stride, units = g.between(0, 1), g.between(1, 2), group * g.between(1, 3)
    sizes = [(n + 2 * pad - k) // stride + 1 for n, k in zip(x.shape[2:], kernel, strict=True)]
    taps = offset_group * math.prod(kernel)
    offsets = g.rng.uniform(-2, 2, (x.shape[0], 2 * taps, *sizes)).astype(F32)
    return g.add(
        operator,
        x,
        parameter(g, units, channels // group, *kernel),
        g.operand(offsets),
        parameter(g, units) if g.chance(0.5) else None,
        parameter(g, x.shape[0], taps, *sizes) if g.chance(0.5) else None,
        group=group,
        offset_group=offset_group,
        pads=[pad] * 4,
        strides=[stride] * 2,
    )


@chain
def between_convolutions(g):
    """The channels are last on both sides of the operator."""
    g.reached = plain_image(g, "Conv", 4, 4)
    g.reached = conv(g, "Conv", PLAIN)
    generator, operator = g.pick(
        (resize, "Resize"),
        (conv_transpose, "ConvTranspose"),
        (group_norm, "InstanceNormalization"),
        (response_norm, "LRN"),
        (shuffle, "SpaceToDepth"),
    )
    if operator == "Resize" and g.opset < 10:
        operator = "Upsample"
    g.reached = g.add("Relu", generator(g, operator))
    return conv(g, "Conv", PLAIN)


@chain
def channel_shuffle(g):
    """Most of these transposes move whole planes, and some do not."""
    batch, groups, each, height, width = g.pick(1, 1, 2), *(g.between(1, 5) for _ in range(4))
    channels = groups * each
    x = g.input(g.array((batch, 3, height, width), F32, ["normal"]))
    x = g.add("Conv", x, g.constant(g.array((channels, 3, 1, 1), F32, ["normal"])))
    split = g.add("Reshape", x, shape=[-1, groups, each, height, width])
    perm = g.pick([0, 2, 1, 3, 4], [0, 2, 1, 3, 4], [0, 2, 1, 4, 3], [0, 3, 1, 2, 4])
    x = g.add("Reshape", g.add("Transpose", split, perm=perm), shape=[-1, *x.shape[1:]])
    return g.add("Conv", x, g.constant(g.array((2, channels, 1, 1), F32, ["normal"])))
