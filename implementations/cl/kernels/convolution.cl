// One kernel for each kind of matrix; convolution.py picks the fastest that fits. DST is uchar or short.
#include "linear.h"
#include "saturate.h"

// By value, so that a GPU reads the weights as constant operands.
typedef struct { int words[FILTER_ROWS * ROW_WORDS]; } Matrix;
typedef struct { int down[FILTER_ROWS], across[FILTER_COLS]; } Factors;

// trunc(sum / scale) as a product and a shift (Granlund and Montgomery): exact for |sum| < 2^30.
INLINE intv divide(intv sum, int multiplier, int shift)
{
    return CONVERT(int, CONVERT(long, sum) * (long)multiplier >> (long)shift) - (sum >> 31);
}

#define CONVOLUTION(name, Weights, correlation)                                                     \
    kernel void name(IMAGE(src), OUTPUT(DST, dst), Weights weights, int multiplier, int shift)      \
    {                                                                                               \
        FOR_EACH_PATCH(patch, src) {                                                                \
            sumv sums[PATCH_ROWS];                                                                  \
            correlation;                                                                            \
            FOR_EACH_ROW(i)                                                                         \
                PUT_ROW(DST, dst, patch, i, SATURATE(DST, divide(sums[i], multiplier, shift)));     \
        }                                                                                           \
    }

CONVOLUTION(general, Matrix, correlate(sums, patch, weights.words, false))
CONVOLUTION(separable, Factors, correlate_separable(sums, patch, weights.down, weights.across, false))
#if !KV_CPU
CONVOLUTION(general_narrow, Matrix, correlate(sums, patch, weights.words, true))
CONVOLUTION(separable_narrow, Factors, correlate_separable(sums, patch, weights.down, weights.across, true))
#endif
