// Elementary functions over the ranges that the activations need.
#include "vector.h"

INLINE floatv absolute(floatv x) { return fabs(x); }
INLINE floatv exp_nonpositive(floatv x) { return exp(x); }
INLINE floatv expm1_nonpositive(floatv x) { return expm1(x); }
INLINE floatv log1p_unit(floatv x) { return log1p(x); }
INLINE floatv normal_tail(floatv x) { return 0.5f * erfc(x * M_SQRT1_2_F); }
