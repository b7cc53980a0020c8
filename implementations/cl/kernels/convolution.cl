// One kernel for each kind of matrix; convolution.py picks the fastest that fits.
#include "linear.h"
#include "saturate.h"

// By value, so that a GPU reads the weights as constant operands.
typedef struct { int words[FILTER_ROWS * ROW_WORDS]; } Matrix;
typedef struct { int down[FILTER_ROWS], across[FILTER_COLS]; } Factors;
typedef struct { int multiplier, shift; float reciprocal; } Divisor;

// trunc(sum / scale) as a product and a shift, after Granlund and Montgomery. Unless `is_signed`
// a negative quotient is only some number <= 0. If `is_small`, |sum| < 2^22, where a float product is exact too.
INLINE intv divide(intv sum, Divisor divisor, bool is_signed, bool is_small)
{
#if KV_CPU
    if (is_small)
        return CONVERT(int, CONVERT(float, sum) * divisor.reciprocal);
    const intv high = CONVERT(int, CONVERT(long, sum) * (long)divisor.multiplier >> 32) + sum;
#else
#if KV_PTX
    // Read as a float, a small sum is a subnormal that scales like the integer, or if negative a NaN.
    if (is_small && !is_signed) {
        int_lanes quotient = {sum};
        UNROLL for (int x = 0; x < LANES; x++)
            asm("mul.rz.sat.f32 %0, %0, %1;" : "+r"(quotient.lane[x]) : "f"(divisor.reciprocal));
        return quotient.vector;
    }
#endif
    const intv high = mad_hi(sum, (intv)divisor.multiplier, sum);
#endif
    return is_signed ? (high >> divisor.shift) - (sum >> 31) : high >> divisor.shift;
}

// The output's type is an argument, which halves the number of programs.
#define CONVOLUTION(name, Weights, correlation, is_small)                                                    \
    kernel void name(IMAGE(src), OUTPUT(void, dst), int is_short, Weights weights, Divisor divisor)          \
    {                                                                                                        \
        FOR_EACH_PATCH(patch, src) {                                                                         \
            sumv sums[PATCH_ROWS];                                                                           \
            correlation;                                                                                     \
            if (is_short)                                                                                    \
                PUT_QUOTIENTS(short, true, is_small)                                                         \
            else                                                                                             \
                PUT_QUOTIENTS(uchar, false, is_small)                                                        \
        }                                                                                                    \
    }

#define PUT_QUOTIENTS(T, is_signed, is_small)                                                                \
    {                                                                                                        \
        global T *out = dst;                                                                                 \
        const long out_offset = dst_offset, out_pitch = dst_pitch;                                           \
        FOR_EACH_ROW(i) PUT_ROW(T, out, patch, i, SATURATE(T, divide(sums[i], divisor, is_signed, is_small))); \
    }

#define GENERAL(narrow) correlate(sums, patch, weights.words, narrow)
#define SEPARABLE(narrow) correlate_separable(sums, patch, weights.down, weights.across, narrow)

CONVOLUTION(general, Matrix, GENERAL(false), false)
CONVOLUTION(separable, Factors, SEPARABLE(false), false)
#if HAS_NARROW
CONVOLUTION(general_narrow, Matrix, GENERAL(true), true)
CONVOLUTION(separable_narrow, Factors, SEPARABLE(true), false)
#endif
