// What matrix products and convolutions share: their description, their operands and their last step.
//
// A program is built for one TYPE (F32, F16, or U8 for either kind of byte) and for CHANNELS_LAST 0 or 1.
// Vectors run along the last axis of dst. implementations/products.py explains the structures.
#include "activation.h"
#include "real.h"

typedef struct { long rows, cols; } Step;
typedef struct { Step item, channel, y, x; } Steps;
typedef struct {
    uint length, outputs, taps, stride, before, dilation, first_tap;
    int tap_step;
    uint first_output, output_step;
} Axis;

typedef struct {
    Steps src, weights, dst;
    Step weights_per_item;
    Axis y, x;
    int groups, channels, outputs, padded;
    // A signed byte is read as unsigned with its top bit flipped, and its zero point moves with it.
    int src_flip, src_zero, weights_flip, weights_zero;
} Product;

typedef struct {
    float alpha, beta, a, b;
    int function, scalar_addend, dst_bytes, offset, low, high;
} Finish;

#if KV_CPU
#define UNROLL_ON_GPU ROLLED
#else
#define UNROLL_ON_GPU UNROLL
#endif

#define STEP(tensor, axis) (p.tensor.axis.rows * tensor##_pitch + p.tensor.axis.cols)

// Wraps around before the start, so that one comparison finds both ends.
#define POSITION(axis, output, tap) ((output) * p.axis.stride + (tap) * p.axis.dilation - p.axis.before)

#define IS_U8 1
#define INTEGER PASTE(IS_, TYPE)
#define ELEMENT STORAGE(TYPE)
#if INTEGER
#define SUM uint // Partial sums may wrap.
#define ADDEND uint
#define WIDEN(tensor, v) ((CONVERT(uint, v) ^ (uint)p.tensor##_flip) - (uint)p.tensor##_zero)
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#else
#define SUM float
#define ADDEND ELEMENT
#define WIDEN(tensor, v) TO_REAL(TYPE, v, 0)
#define MULTIPLY_ADD(a, b, c) fma((floatv)(a), (floatv)(b), c)
#endif
typedef VECTOR(SUM) sumv;
typedef PASTE(SUM, _lanes) sum_lanes;
typedef PASTE(ELEMENT, _lanes) element_lanes;

// A whole vector, where the host has checked that its offset and pitch are whole vectors too.
#define LOAD_ALIGNED(T, address) (KV_CPU ? LOAD(T, address, LANES) : *(global const VECTOR(T) *)(address))

// A value for each output channel, as a vector along the last axis of dst.
#if CHANNELS_LAST
#define PER_OUTPUT(T, address, count) LOAD(T, address, count)
#else
#define PER_OUTPUT(T, address, count) ((VECTOR(T))(*(address)))
#endif

// `addend` is the bias, or gemm's c with the row to take for each pixel. Outputs are stored as dst_bytes bytes.
#define RESULT_PARAMETERS \
    Finish f, INPUT(ADDEND, addend), global const long *addend_rows, global const int *scales, OUTPUT(uchar, dst)
#define RESULT f, addend, addend_offset, addend_pitch, addend_rows, scales, dst, dst_offset, dst_pitch

// Most results have just a clamp and a bias. Where that is known, passing PLAIN_RESULT drops the code for the rest.
INLINE bool is_plain(Finish f, global const long *addend_rows)
{
    return !(f.function || f.scalar_addend || addend_rows);
}

INLINE Finish plain(Finish f)
{
    f.function = f.scalar_addend = 0;
    return f;
}
#define PLAIN_RESULT plain(f), addend, addend_offset, addend_pitch, 0, scales, dst, dst_offset, dst_pitch

INLINE long dst_index(Product p, long dst_offset, long dst_pitch, long item, uint y, uint x)
{
    return dst_offset + item * STEP(dst, item) + (p.y.first_output + y * p.y.output_step) * STEP(dst, y) +
           (p.x.first_output + x * p.x.output_step) * STEP(dst, x);
}

#if INTEGER
INLINE sumv finished(sumv sum, long pixel, int output, int count, Product p, RESULT_PARAMETERS)
{
    if (addend)
        sum += PER_OUTPUT(uint, ROW(addend, 0) + output, count);
    if (!scales)
        return sum;
    const int outputs = p.groups * p.outputs;
    const longv multiplier = CONVERT(long, PER_OUTPUT(int, scales + output, count));
    const longv left = CONVERT(long, PER_OUTPUT(int, scales + outputs + output, count));
    const longv right = CONVERT(long, PER_OUTPUT(int, scales + 2 * outputs + output, count));
    const longv shifted = CLAMP(CONVERT(long, AS(int, sum)) << left, (long)INT_MIN, (long)INT_MAX);
    const longv high = (shifted * multiplier + (1L << 30)) >> 31;
    const longv size = (MAX(high, -high) + ((longv)1 << right >> 1)) >> right;
    return CONVERT(uint, CLAMP((high < 0L ? -size : size) + (long)f.offset, (long)f.low, (long)f.high));
}

INLINE void store_result(sumv v, long index, int count, RESULT_PARAMETERS)
{
    if (f.dst_bytes == 1)
        STORE(uchar, dst + index, count, CONVERT(uchar, v));
    else if (f.dst_bytes == 2)
        STORE(ushort, (global ushort *)dst + index, count, CONVERT(ushort, v));
    else
        STORE(uint, (global uint *)dst + index, count, v);
}
#else
// Chosen at run time, since a build for each function would take longer than it ever saves.
__attribute__((noinline)) floatv activated(floatv x, int function, float a, float b)
{
    switch (function) {
    case 1: return activation_logistic(x, a, b);
    case 2: return activation_tanh(x, a, b);
    case 3: return activation_leaky_relu(x, a, b);
    case 4: return activation_soft_relu(x, a, b);
    case 5: return activation_elu(x, a, b);
    case 6: return activation_abs(x, a, b);
    case 7: return activation_square(x, a, b);
    case 8: return activation_sqrt(x, a, b);
    case 9: return activation_linear(x, a, b);
    case 10: return activation_hard_swish(x, a, b);
    case 11: return activation_swish(x, a, b);
    default: return activation_gelu(x, a, b);
    }
}

INLINE sumv finished(sumv sum, long pixel, int output, int count, Product p, RESULT_PARAMETERS)
{
    sum *= f.alpha;
    if (addend) {
        global const ELEMENT *row = ROW(addend, addend_rows ? addend_rows[pixel] : 0);
        const VECTOR(ELEMENT) c =
            f.scalar_addend ? (VECTOR(ELEMENT))(*row) : PER_OUTPUT(ELEMENT, row + output, count);
        sum += f.beta * TO_REAL(TYPE, c, 0);
    }
    if (f.function)
        return activated(sum, f.function, f.a, f.b);
    return activation_clamp(sum, f.a, f.b);
}

INLINE void store_result(sumv v, long index, int count, RESULT_PARAMETERS)
{
    STORE_REAL(TYPE, (global ELEMENT *)dst + index, count, v, 0);
}
#endif
