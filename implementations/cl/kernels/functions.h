// Float functions of vectors, for the ranges in which the built-in ones do more work than needed.
// NaN gives NaN, and a subnormal result may become 0. The polynomials are minimax fits.
#include "vector.h"

// A program whose results are only rounded to F16 may set it, and gets relative errors of about 1e-4.
#ifndef COARSE
#define COARSE 0
#endif

#if KV_CPU && LANES == 16 && defined(__AVX512F__)
#define HAS_AVX512 1
#else
#define HAS_AVX512 0
#endif

#define FMA(a, b, c) fma((floatv)(a), (floatv)(b), (floatv)(c))
#define LENGTH(array) (int)(sizeof(array) / sizeof(array[0]))
#define POLYNOMIAL(x, fit) polynomial(x, fit, LENGTH(fit))

// The lowest power comes first.
INLINE floatv polynomial(floatv x, const float *fit, int terms)
{
    floatv total = fit[terms - 1];
    UNROLL for (int i = terms - 2; i >= 0; i--)
        total = FMA(total, x, fit[i]);
    return total;
}

// A GPU takes fabs for nothing, as a modifier of an operand.
#if KV_CPU
INLINE floatv absolute(floatv x) { return AS(float, AS(int, x) & INT_MAX); }
#else
#define absolute fabs
#endif

// e^x = 2^n * (1 + result). The low bits of `n` are n.
INLINE floatv split_exp(floatv x, intv *n)
{
    const float coarse_fit[] = {0.500017f, 0.167498f, 0.0416097f};
    const float fit[] = {0.49999997f, 0.16666546f, 0.041667435f, 0.008366259f, 0.0013870646f};
    const floatv rounded = FMA(x, M_LOG2E_F, ROUNDER), whole = rounded - ROUNDER;
    const floatv rough = FMA(whole, -M_LN2_F, x), r = COARSE ? rough : FMA(whole, 1.9046542e-9f, rough);
    *n = AS(int, rounded);
    return FMA(r * r, COARSE ? POLYNOMIAL(r, coarse_fit) : POLYNOMIAL(r, fit), r);
}

INLINE floatv power_of_two(intv n) { return AS(float, (n + 127) << 23); }

// A GPU has an instruction for it. A CPU would spend some hundred cycles on each subnormal result.
INLINE floatv exponential(floatv x)
{
#if !KV_CPU
    return COARSE ? native_exp(x) : exp(x);
#else
    intv n;
    if (COARSE) {
        const floatv small = split_exp(CLAMP(x, -80.0f, 80.0f), &n), scale = power_of_two(n);
        return x < -80.0f ? 0.0f : FMA(small, scale, scale);
    }
    const floatv mantissa = 1.0f + split_exp(MIN(x, 89.0f), &n);
    const intv vanishes = x < -87.33654f;
#if HAS_AVX512
    const floatv exponent = AS(float, n) - ROUNDER;
    return __builtin_ia32_scalefps512_mask(vanishes ? 0.0f : mantissa, vanishes ? 0.0f : exponent, (floatv)0, -1, 4);
#else
    // In two steps, because 2^128 is no float.
    return vanishes ? 0.0f : mantissa * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
#endif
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
    const float coarse_fit[] = {1.0f, -0.497774f, 0.309222f, -0.161358f, 0.0431036f};
    return x * (COARSE ? POLYNOMIAL(x, coarse_fit) : POLYNOMIAL(x, fit));
}

// a / b within 2 ULP for 1 <= b < 2^126, from an estimate of the reciprocal.
INLINE floatv divide_moderate(floatv a, floatv b)
{
#if KV_PTX
    union { floatv vector; float lane[LANES]; } reciprocal = {b};
    UNROLL for (int i = 0; i < LANES; i++)
        asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(reciprocal.lane[i]));
    return a * reciprocal.vector;
#elif HAS_AVX512
    const floatv reciprocal = __builtin_ia32_rcp14ps512_mask(b, (floatv)0, -1), estimate = a * reciprocal;
    return COARSE ? estimate : FMA(FMA(-estimate, b, a), reciprocal, estimate);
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
    const floatv ratio = divide_moderate(POLYNOMIAL(z, numerator), POLYNOMIAL(z, denominator));
    // A CPU is spared the subnormal products past 12.95.
    return (KV_CPU ? (z > 12.94996f ? 0.0f : ratio) : ratio) * exponential(-0.5f * z * z);
}
