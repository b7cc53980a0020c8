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
#define TO_REAL_QU8(v, q) dequantize_real(CONVERT(float, v), q)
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

// D(q). The fma keeps the compiler from fusing the product, unrounded, into a later sum.
INLINE floatv dequantize_real(floatv stored, Quantization q)
{
    return fma(stored - q.y, (floatv)q.x, (floatv)0);
}

// Q(y), saturated to low..high.
INLINE intv quantize_real(floatv y, Quantization q, float low, float high)
{
    floatv steps = divide_exactly(y, q.x);
    steps = steps == steps ? CLAMP(steps, low - q.y, high - q.y) : 0.0f;
    // Adding a full half would carry the float just below it up to 1.
    const float almost_half = 0x1.fffffep-2f;
    return CONVERT(int, steps + (steps < 0.0f ? -almost_half : almost_half)) + (int)q.y;
}
