// Convolutions in which each output reads one channel. A work-item takes one vector in each of a few rows.
#include "product.h"

#define STRIP (CHANNELS_LAST || KV_CPU ? 4 : 8)

// The inputs of a vector of outputs in one row, at one tap. Lanes that meet padding are 0, and 0 in `inside`.
INLINE sumv inputs(Product p, global const ELEMENT *line, long step, uint x, int output, int count, intv *inside)
{
#if CHANNELS_LAST
    *inside = -1;
    if (p.outputs == 1)
        return WIDEN(src, LOAD(ELEMENT, line + x * step + output, count));
#elif LANES > 1
    *inside = -1;
    if (p.x.stride == 1 && x < p.x.length && p.x.length - x >= count)
        return WIDEN(src, LOAD(ELEMENT, line + x, count));
#endif
    element_lanes stored = {(VECTOR(ELEMENT))0};
    int_lanes found = {(intv)0};
    EACH_LANE(lane, count) {
        const uint at = CHANNELS_LAST ? x : x + lane * p.x.stride;
        if (at < p.x.length) {
            stored.lane[lane] = line[CHANNELS_LAST ? at * step + (output + lane) / p.outputs : at];
            found.lane[lane] = -1;
        }
    }
    *inside = found.vector;
    return WIDEN(src, stored.vector);
}

// A `stride` other than 0 promises that vertical stride, a 3x3 filter and no vertical dilation.
INLINE void convolve(int stride, long total, Product p, INPUT(ELEMENT, src), INPUT(ELEMENT, weights), RESULT_PARAMETERS)
{
    const ulong id = get_global_id(0);
    if (id >= total)
        return;
    const uint outputs = p.groups * p.outputs, strips = (p.y.count + STRIP - 1) / STRIP;
    const uint length = CHANNELS_LAST ? outputs : p.x.count, vectors = (length + LANES - 1) / LANES;
    const uint second = CHANNELS_LAST ? p.x.count : strips, third = CHANNELS_LAST ? strips : outputs;
    const ulong line = id / vectors, plane = line / second, item = plane / third;
    const uint first = (id - line * vectors) * LANES, inner = line - plane * second, outer = plane - item * third;
    const uint output = CHANNELS_LAST ? first : outer, x = CHANNELS_LAST ? inner : first;
    const uint top = (CHANNELS_LAST ? outer : inner) * STRIP;
    const int count = min(length - first, (uint)LANES);
    src += src_offset + item * STEP(src, item) + (CHANNELS_LAST ? 0 : output / p.outputs * STEP(src, channel));
    weights += weights_offset + output * STEP(weights, item);

    sumv sums[STRIP];
    UNROLL for (int n = 0; n < STRIP; n++) sums[n] = 0;
#define WEIGHT(i, j) WIDEN(weights, PER_OUTPUT(ELEMENT, weights + (i) * STEP(weights, y) + (j) * STEP(weights, x), count))
#define INPUTS(row, j) inputs(p, src + (row) * STEP(src, y), STEP(src, x), POSITION(x, x, j), output, count, &inside)
#define ADD(sum, value, weight) sum = inside ? MULTIPLY_ADD(value, weight, sum) : sum
#define COLUMN_COUNTS(j) (!(CHANNELS_LAST || LANES == 1) || POSITION(x, x, j) < p.x.length)
    intv inside;
    if (stride) {
        // Each input is loaded once for all the rows that it reaches.
        UNROLL for (int j = 0; j < 3; j++) if (COLUMN_COUNTS(j)) {
            const sumv column[3] = {WEIGHT(0, j), WEIGHT(1, j), WEIGHT(2, j)};
            sumv values[2 * STRIP + 1];
            UNROLL for (int row = 0; row <= 2 * STRIP; row++) if (row < (STRIP - 1) * stride + 3) {
                const uint y = POSITION(y, top, row);
                values[row] = INPUTS(y < p.y.length ? y : 0, j);
            }
            UNROLL for (int n = 0; n < STRIP; n++)
                UNROLL for (int i = 0; i < 3; i++)
                    if (POSITION(y, top, n * stride + i) < p.y.length)
                        ADD(sums[n], values[n * stride + i], column[i]);
        }
    } else {
        for (uint j = 0; j < p.x.taps; j++)
            for (uint i = 0; i < p.y.taps && COLUMN_COUNTS(j); i++) {
                const sumv weight = WEIGHT(i, j);
                UNROLL for (int n = 0; n < STRIP; n++) {
                    const uint y = POSITION(y, top + n, i);
                    if (y < p.y.length) {
                        const sumv value = INPUTS(y, j);
                        ADD(sums[n], value, weight);
                    }
                }
            }
    }

    const long index = dst_index(p, dst_offset, dst_pitch, item, top, x) + output * STEP(dst, channel);
    UNROLL_ON_GPU for (int n = 0; n < STRIP; n++)
        if (top + n < p.y.count)
            store_result(finished(sums[n], 0, output, count, p, RESULT), index + n * STEP(dst, y), count, RESULT);
}

#define DEFINE_CONVOLVE(name, stride)                                                                          \
    kernel void name(long total, Product p, INPUT(ELEMENT, src), INPUT(ELEMENT, weights), RESULT_PARAMETERS)   \
    {                                                                                                          \
        convolve(stride, total, p, src, src_offset, src_pitch, weights, weights_offset, weights_pitch, RESULT); \
    }

DEFINE_CONVOLVE(any_filter, 0)
#if !KV_CPU
DEFINE_CONVOLVE(three_stride_1, 1)
DEFINE_CONVOLVE(three_stride_2, 2)
#endif
