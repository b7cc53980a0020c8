// x^y with C's special cases, in far fewer instructions than the built-in function takes.
#include "functions.h"

// Short enough for its product with any exponent to be exact.
#define LN2_HIGH 0.693145751953125f
#define LN2_LOW 1.42860682e-6f

// ln(x / 2^shift) of a positive normal x, as the result plus `low`: y magnifies its error up to 88 times.
INLINE floatv split_log(floatv x, intv shift, floatv *low)
{
    const float atanh_terms[] = {1.0f / 3, 1.0f / 5, 1.0f / 7, 1.0f / 9, 1.0f / 11};
    const intv exponent = (AS(int, x) - as_int(M_SQRT1_2_F)) >> 23;
    const floatv f = AS(float, AS(int, x) - (exponent << 23)) - 1.0f;
    // ln(1 + f) = 2 atanh(s)
    const floatv inverse = divide_moderate(1.0f, f + 2.0f), s = f * inverse, square = s * s;
    const floatv s_error = FMA(-s, f, FMA(s, -2.0f, f)) * inverse;
    const floatv tail = FMA(square, FMA(s, POLYNOMIAL(square, atanh_terms), s_error), s_error);

    const floatv n = CONVERT(float, exponent - shift), whole = n * LN2_HIGH, leading = FMA(s, 2.0f, whole);
    const floatv rest = FMA(tail, 2.0f, FMA(n, LN2_LOW, FMA(s, 2.0f, whole - leading))), high = leading + rest;
    *low = rest - (high - leading);
    return high;
}

INLINE floatv positive_power(floatv x, intv shift, floatv y)
{
    floatv low;
    const floatv high = split_log(x, shift, &low), product = y * high;
    // The second factor is 1 + the product's error. The first must not leave the range where that makes up for it.
    const floatv shrunk = product * (1.0f - 0x1p-22f), error = FMA(y, low, FMA(y, high, -shrunk));
    return exponential(shrunk) * (absolute(product) < 128.0f ? 1.0f + error : 1.0f);
}

// Gives `value` the sign of x if y is odd, and is NaN if a negative x has a fraction for its y.
INLINE floatv signed_power(floatv value, floatv x, floatv y, intv needs_whole)
{
    // The lowest bit of `units` is that of y's whole part. From 2^24 on, every float is even.
    const floatv size = absolute(y), lift = size < 0x1p23f ? 0x1p23f : 0.0f, units = MIN(size, 0x1p24f) + lift;
    const floatv with_sign = AS(float, AS(int, value) | (AS(int, x) & AS(int, units) << 31));
    return units - lift == MIN(size, 0x1p24f) ? with_sign : needs_whole ? NAN : value;
}

INLINE floatv power(floatv x, floatv y)
{
    const floatv size = absolute(x);
    if (!ANY(!(size >= FLT_MIN && size < INFINITY && absolute(y) < INFINITY)))
        return signed_power(positive_power(size, 0, y), x, y, x < 0.0f);
    const intv tiny = size < FLT_MIN, extreme = AS(int, size) == 0 || size == INFINITY;
    const floatv usual = positive_power(tiny ? CONVERT(float, AS(int, size)) : size, tiny & 149, y);
    const floatv limit = (size > 1.0f) == (y > 0.0f) ? INFINITY : 0.0f;
    const floatv value = signed_power(size == 1.0f ? 1.0f : extreme ? limit : usual, x, y, AS(int, x) < 0 && !extreme);
    return x == 1.0f || y == 0.0f ? 1.0f : isunordered(x, y) ? NAN : value;
}
