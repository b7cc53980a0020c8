// Float functions of vectors, for the ranges in which the built-in ones do more work than needed.
// NaN gives NaN, and a subnormal result may become 0. The polynomials are minimax fits.
#include "vector.h"

#define FMA(a, b, c) fma((floatv)(a), (floatv)(b), (floatv)(c))
#define LENGTH(array) (int)(sizeof(array) / sizeof(array[0]))
#define POLYNOMIAL(x, fit) polynomial(x, fit, LENGTH(fit))

// Adding it rounds a small float to an integer, which then sits in the low bits of the sum.
#define ROUNDER 0x1.8p23f

// The lowest power comes first.
INLINE floatv polynomial(floatv x, const float *fit, int terms)
{
    floatv total = fit[terms - 1];
    UNROLL for (int i = terms - 2; i >= 0; i--)
        total = FMA(total, x, fit[i]);
    return total;
}

INLINE floatv absolute(floatv x) { return AS(float, AS(int, x) & INT_MAX); }

// e^x = 2^n * (1 + result). The low bits of `n` are n.
INLINE floatv split_exp(floatv x, intv *n)
{
    const float fit[] = {0.49999997f, 0.16666546f, 0.041667435f, 0.008366259f, 0.0013870646f};
    const floatv rounded = FMA(x, M_LOG2E_F, ROUNDER), whole = rounded - ROUNDER;
    const floatv r = FMA(whole, 1.9046542e-9f, FMA(whole, -M_LN2_F, x));
    *n = AS(int, rounded);
    return FMA(r * r, POLYNOMIAL(r, fit), r);
}

INLINE floatv power_of_two(intv n) { return AS(float, (n + 127) << 23); }

// A GPU has an instruction for it. A CPU would spend some hundred cycles on each subnormal result.
INLINE floatv exponential(floatv x)
{
#if KV_CPU
    const intv vanishes = x < -87.33654f;
    intv n;
    const floatv mantissa = 1.0f + split_exp(vanishes ? 0.0f : MIN(x, 89.0f), &n);
    // In two steps, because 2^128 is no float.
    return vanishes ? 0.0f : mantissa * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
#else
    return exp(x);
#endif
}

INLINE floatv expm1_nonpositive(floatv x)
{
    intv n;
    const floatv small = split_exp(MAX(x, -20.0f), &n), scale = power_of_two(n);
    return FMA(small, scale, scale - 1.0f);
}

// ln(1 + x) for 0 <= x <= 1.
INLINE floatv log1p_unit(floatv x)
{
    const float fit[] = {1.0f,        -0.4999993f, 0.33330476f,   -0.24958247f, 0.19693746f,
                         -0.1535085f, 0.10673169f, -0.057594087f, 0.020168265f, -0.003310628f};
    return x * POLYNOMIAL(x, fit);
}

// a / b within 2 ULP for 1 <= b < 2^126, which spares a GPU its test of the range.
INLINE floatv divide_moderate(floatv a, floatv b)
{
#if KV_PTX
    union { floatv vector; float lane[LANES]; } reciprocal = {b};
    UNROLL for (int i = 0; i < LANES; i++)
        asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(reciprocal.lane[i]));
    return a * reciprocal.vector;
#else
    return a / b;
#endif
}

// The share of the normal distribution beyond x >= 0.
INLINE floatv normal_tail(floatv x)
{
    const float numerator[] = {0.5f, 0.43476915f, 0.18060683f, 0.039742216f, 0.0039824652f};
    const float denominator[] = {1.0f, 1.6674231f, 1.1916214f, 0.4625271f, 0.09962657f, 0.009982412f};
    const floatv z = MIN(x, 15.0f);
    return divide_moderate(POLYNOMIAL(z, numerator), POLYNOMIAL(z, denominator)) * exponential(-0.5f * z * z);
}
