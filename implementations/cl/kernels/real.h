// Data types by their short names (F32, F16, QU8, S16, ...), and the real values of those that have them.
#include "tensor.h"

#define STORAGE(type) PASTE(STORAGE_, type)
#define STORAGE_U8 uchar
#define STORAGE_S8 char
#define STORAGE_U16 ushort
#define STORAGE_S16 short
#define STORAGE_U32 uint
#define STORAGE_S32 int
#define STORAGE_F16 ushort
#define STORAGE_F32 float
#define STORAGE_QU8 uchar
#define STORAGE_QS8 char
#define STORAGE_QU16 ushort
#define STORAGE_QS16 short

// The scale in .x and the offset in .y. Float types ignore it.
typedef float2 Quantization;

#define TO_REAL(type, v, quantization) PASTE(TO_REAL_, type)(v, quantization)
#define FROM_REAL(type, v, quantization) PASTE(FROM_REAL_, type)(v, quantization)
#define LOAD_REAL(type, address, count, quantization) \
    TO_REAL(type, LOAD(STORAGE(type), address, count), quantization)
#define STORE_REAL(type, address, count, v, quantization) \
    STORE(STORAGE(type), address, count, FROM_REAL(type, v, quantization))

#define TO_REAL_F32(v, q) (v)
#define TO_REAL_F16(v, q) from_half(v)
#define TO_REAL_QU8(v, q) dequantize_real(CONVERT(int, v), q)
#define TO_REAL_QS8 TO_REAL_QU8
#define TO_REAL_QU16 TO_REAL_QU8
#define TO_REAL_QS16 TO_REAL_QU8

#define FROM_REAL_F32(v, q) (v)
#define FROM_REAL_F16(v, q) to_half(v)
#define FROM_REAL_QU8(v, q) CONVERT(uchar, quantize_real(v, q, 0, UCHAR_MAX))
#define FROM_REAL_QS8(v, q) CONVERT(char, quantize_real(v, q, SCHAR_MIN, SCHAR_MAX))
#define FROM_REAL_QU16(v, q) CONVERT(ushort, quantize_real(v, q, 0, USHRT_MAX))
#define FROM_REAL_QS16(v, q) CONVERT(short, quantize_real(v, q, SHRT_MIN, SHRT_MAX))

// F16 travels as ushort and converts in private memory, which needs no cl_khr_fp16.
INLINE floatv from_half(ushortv bits) { return WIDE(vload_half)(0, (const half *)&bits); }

INLINE ushortv to_half(floatv v)
{
    ushortv bits;
    PASTE(WIDE(vstore_half), _rte)(v, 0, (half *)&bits);
    return bits;
}

// a / b rounded to nearest, as on a CPU. A GPU may be 2.5 ULP off, so it corrects by the remainder.
INLINE floatv divide_exactly(floatv a, floatv b)
{
    const floatv estimate = a / b;
#if KV_CPU
    return estimate;
#else
    const floatv correction = fma(-estimate, b, a) / b;
    return isfinite(correction) ? estimate + correction : estimate;
#endif
}

// stored - offset, for 16 bits. Through the bits of a float, since a GPU adds 8 times as fast as it converts.
INLINE floatv less_offset(intv stored, float offset)
{
    return AS(float, stored + as_int(ROUNDER)) - (ROUNDER + offset);
}

// D(q). The fma keeps the compiler from fusing the product, unrounded, into a later sum.
INLINE floatv dequantize_real(intv stored, Quantization q)
{
    return fma(less_offset(stored, q.y), (floatv)q.x, (floatv)0);
}

// y / scale as a CPU rounds it, and 0 for NaN. Within rounding, it is saturated to low..high less the offset.
INLINE floatv steps_of(floatv y, Quantization q, float low, float high)
{
#if KV_CPU
    const floatv steps = y / q.x;
    return steps == steps ? CLAMP(steps, low - q.y, high - q.y) : 0.0f;
#else
    // One reciprocal serves all lanes, and is corrected by the remainder. A power of two keeps it in range.
    const float unit = q.x < 0x1p-40f ? 0x1p80f : q.x > 0x1p40f ? 0x1p-80f : 1.0f, scale = q.x * unit;
    const float rough = native_recip(scale), reciprocal = fma(fma(-scale, rough, 1.0f), rough, rough);
    const floatv inside = fmin(fmax(y == y ? y * unit : 0.0f, (low - q.y) * scale), (high - q.y) * scale);
    const floatv estimate = inside * reciprocal;
    return fma(fma(-estimate, (floatv)scale, inside), (floatv)reciprocal, estimate);
#endif
}

// Q(y), saturated to low..high.
INLINE intv quantize_real(floatv y, Quantization q, float low, float high)
{
    const floatv steps = steps_of(y, q, low, high);
    // Adding a full half would carry the float just below it up to 1.
    const floatv almost_half = AS(float, (AS(int, steps) & INT_MIN) | as_int(0x1.fffffep-2f));
    return CONVERT(int, steps + almost_half) + (int)q.y;
}
