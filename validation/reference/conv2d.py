"""The convolutions of neural networks, summed tap by tap with the channels last."""

from collections.abc import Sequence

import numpy as np

from validation.reference.rescaling import Params, centred, finished
from validation.tensor import Array

Sizes = Sequence[int]


def _channels_last(tensor: Array, layout: str) -> Array:
    return np.ascontiguousarray(np.moveaxis(tensor, 1, -1)) if layout == "NCHW" else tensor


def _in_layout(tensor: Array, layout: str) -> Array:
    return np.moveaxis(tensor, -1, 1) if layout == "NCHW" else tensor


def _paired(count: int, stride: int, shift: int, length: int) -> tuple[slice, slice]:
    """Those `n` below `count` for which `n * stride + shift` lies below `length`, and those positions."""
    inside = [n for n in range(count) if 0 <= n * stride + shift < length]
    if not inside:
        return slice(0), slice(0)
    return slice(inside[0], inside[-1] + 1), slice(
        inside[0] * stride + shift, inside[-1] * stride + shift + 1, stride
    )


def _mixed(pixels: Array, tap: Array, groups: int) -> Array:
    """`[..., C]` pixels through the `[O, C / groups]` weights of one tap."""
    outputs, channels = tap.shape
    grouped = pixels.reshape(-1, groups, channels).swapaxes(0, 1)
    products = grouped @ tap.reshape(groups, outputs // groups, channels).swapaxes(1, 2).copy()
    return products.swapaxes(0, 1).reshape(*pixels.shape[:-1], outputs)


def conv_sums(
    src: Array, weights: Array, stride: Sizes, padding: Sizes, dilation: Sizes, groups: int, layout: str
) -> Array:
    src, weights = _channels_last(src, layout), _channels_last(weights, layout)
    (batch, height, width, _), (outputs, filter_rows, filter_cols, _) = src.shape, weights.shape
    top, bottom, left, right = padding
    rows = (height + top + bottom - dilation[0] * (filter_rows - 1) - 1) // stride[0] + 1
    cols = (width + left + right - dilation[1] * (filter_cols - 1) - 1) // stride[1] + 1
    sums = np.zeros((batch, rows, cols, outputs))
    for i, j in np.ndindex(filter_rows, filter_cols):
        dst_y, src_y = _paired(rows, stride[0], i * dilation[0] - top, height)
        dst_x, src_x = _paired(cols, stride[1], j * dilation[1] - left, width)
        sums[:, dst_y, dst_x] += _mixed(src[:, src_y, src_x], weights[:, i, j], groups)
    return sums


def depthwise_sums(
    src: Array, weights: Array, stride: Sizes, padding: Sizes, dilation: Sizes, layout: str
) -> Array:
    if layout == "NCHW":
        return conv_sums(src, weights[:, None], stride, padding, dilation, src.shape[1], layout)
    return conv_sums(
        src, np.moveaxis(weights, -1, 0)[..., None], stride, padding, dilation, src.shape[3], layout
    )


def deconv_sums(src: Array, weights: Array, stride: Sizes, padding: Sizes, layout: str) -> Array:
    src, weights = _channels_last(src, layout), _channels_last(weights, layout)
    (batch, height, width, _), (outputs, filter_rows, filter_cols, _) = src.shape, weights.shape
    top, bottom, left, right = padding
    rows = (height - 1) * stride[0] + filter_rows - top - bottom
    cols = (width - 1) * stride[1] + filter_cols - left - right
    sums = np.zeros((batch, rows, cols, outputs))
    for i, j in np.ndindex(filter_rows, filter_cols):
        src_y, dst_y = _paired(height, stride[0], i - top, rows)
        src_x, dst_x = _paired(width, stride[1], j - left, cols)
        sums[:, dst_y, dst_x] += _mixed(src[:, src_y, src_x], weights[:, i, j], groups=1)
    return sums


def conv2d(
    src: Array,
    weights: Array,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    groups: int,
    layout: str,
    activation: Params,
    src_quant: Params,
    weights_quant: Params,
    dst_quant: Params,
) -> Array:
    """The convolution of a neural network; the filter is not flipped.

    In NCHW, `src` is `[N, C, H, W]`, `weights` is `[O, C / groups, KH, KW]` and `bias` is `[O]`; NHWC moves
    the second axis of `src`, `weights` and `dst` to the end. `padding` is `[top, bottom, left, right]`.

        dst[n, o, y, x] = bias[o] + sum over c, i, j of weights[o, c, i, j] *
            src[n, first + c, y * stride[0] + i * dilation[0] - top, x * stride[1] + j * dilation[1] - left]

    `first` is the first input channel of the group that `o` is in. Taps outside `src` are left out, and
    there is an output wherever the dilated filter fits into the padded input.

    `activation` and quantized tensors are as in `fully_connected`. Quantized `weights` may also be *per
    channel*: int8 with offset 0 and a list of `O` scales.

    Padding with zeros differs from leaving taps out only for weights that are not finite. The cases have
    such weights only where there is no padding, so a kernel may do either.
    """
    operands = centred(src, src_quant), centred(weights, weights_quant)
    sums = conv_sums(*operands, stride, padding, dilation, groups, layout)
    return _in_layout(
        finished(sums, bias, src.dtype, activation, src_quant, weights_quant, dst_quant), layout
    )


def depthwise_conv2d(
    src: Array,
    weights: Array,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    layout: str,
    activation: Params,
    src_quant: Params,
    weights_quant: Params,
    dst_quant: Params,
) -> Array:
    """`conv2d` with a group for each input channel, and `O = C * depth_multiplier` outputs.

    `weights` is `[O, KH, KW]`, or in NHWC `[KH, KW, O]`. Output `o` reads channel `o // depth_multiplier`.
    """
    sums = depthwise_sums(
        centred(src, src_quant), centred(weights, weights_quant), stride, padding, dilation, layout
    )
    return _in_layout(
        finished(sums, bias, src.dtype, activation, src_quant, weights_quant, dst_quant), layout
    )


def deconv2d(
    src: Array,
    weights: Array,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    layout: str,
    src_quant: Params,
    weights_quant: Params,
    dst_quant: Params,
) -> Array:
    """Transposed convolution. Types and layouts are as in `conv2d`, and `weights` is `[O, C, KH, KW]`.

    `dst` starts as `bias[o]`, and each `src[n, c, y, x] * weights[o, c, i, j]` is added to
    `dst[n, o, y * stride[0] + i - top, x * stride[1] + j - left]`. Its height is
    `(H - 1) * stride[0] + KH - top - bottom`, and its width likewise. Padding must be less than the filter.
    """
    sums = deconv_sums(centred(src, src_quant), centred(weights, weights_quant), stride, padding, layout)
    return _in_layout(finished(sums, bias, src.dtype, None, src_quant, weights_quant, dst_quant), layout)
