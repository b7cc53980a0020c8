// FUNCTION names one of these: unary_* for real values, wrapping_* for S32.
#include "elementwise.h"
#include "functions.h"

INLINE floatv unary_rsqrt(floatv x, float a, float b)
{
#if COARSE && HAS_AVX512
    return __builtin_ia32_rsqrt14ps512_mask(x, (floatv)0, -1);
#else
    return rsqrt(x);
#endif
}

INLINE floatv unary_exp(floatv x, float a, float b) { return exponential(x); }

INLINE floatv unary_neg(floatv x, float a, float b) { return -x; }

INLINE floatv unary_abs(floatv x, float a, float b) { return absolute(x); }

INLINE floatv unary_round(floatv x, float a, float b)
{
#if HAS_AVX512
    return __builtin_ia32_rndscaleps_mask(x, 8, x, -1, 4);
#else
    return rint(x);
#endif
}

// x = n * pi + r, with pi in three parts. Angles beyond any F16 need the built-in's long reduction.
INLINE floatv unary_sin(floatv x, float a, float b)
{
    const float fit[] = {1.0f, -0.16666658f, 0.00833303f, -0.00019806842f, 2.5994661e-06f};
    const floatv rounded = FMA(x, M_1_PI_F, ROUNDER), n = rounded - ROUNDER;
    const floatv r = FMA(n, 3.4302490e-15f, FMA(n, 8.742278e-08f, FMA(n, -M_PI_F, x)));
    const floatv result = AS(float, AS(int, r * POLYNOMIAL(r * r, fit)) ^ AS(int, rounded) << 31);
#if !COARSE
    const intv huge = absolute(x) > 0x1p16f;
    if (ANY(huge))
        return huge ? sin(x) : result;
#endif
    return result;
}

// x = 2^exponent * (1 + r), with |r| <= 1/3.
INLINE floatv unary_log(floatv x, float a, float b)
{
    const float fit[] = {-0.49999937f, 0.333332f,   -0.2500775f,  0.20011073f,
                         -0.1641703f,  0.13997135f, -0.15383598f, 0.14020583f};
    const float coarse_fit[] = {-0.499301f, 0.332431f, -0.275082f, 0.22478f};
    // No F16 is a subnormal float.
    const intv subnormal = COARSE ? (intv)0 : x < FLT_MIN, bits = AS(int, subnormal ? x * 0x1p23f : x);
    const intv exponent = (bits - as_int(2.0f / 3)) >> 23;
    const floatv r = AS(float, bits - (exponent << 23)) - 1.0f;
    const floatv of_mantissa = FMA(r * r, COARSE ? POLYNOMIAL(r, coarse_fit) : POLYNOMIAL(r, fit), r);
    const floatv result = FMA(CONVERT(float, exponent + (subnormal & -23)), M_LN2_F, of_mantissa);
    return x > 0.0f ? (x < INFINITY ? result : x) : (x == 0.0f ? (floatv)-INFINITY : NAN);
}

#ifdef WRAPPING

// Unsigned, because -2^31 must wrap to itself.
INLINE uintv wrapping_neg(uintv x) { return -x; }

INLINE uintv wrapping_abs(uintv x) { return AS(int, x) < 0 ? -x : x; }

kernel void apply(INPUT(uint, src), OUTPUT(uint, dst), EXTENT)
{
    FOR_EACH_VECTOR(y, x)
        PUT(uint, dst, y, x, FUNCTION(GET(uint, src, y, x)));
}

#else
#include "unary.h"
#endif
