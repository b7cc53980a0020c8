// One program for each TYPE, which picks the relation at run time.
#include "strided.h"

#define T STORAGE(TYPE)

#ifdef WIDER
typedef VECTOR(T) Number;
#define VALUE(v, quantization) (v)
#else
typedef floatv Number;
#define VALUE(v, quantization) TO_REAL(TYPE, v, quantization)
#endif

enum { EQUAL, NOT_EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL };

// A true lane has all bits set.
INLINE ucharv compare(int relation, Number x, Number y)
{
    switch (relation) {
    case EQUAL: return CONVERT(uchar, x == y);
    case NOT_EQUAL: return CONVERT(uchar, x != y);
    case GREATER: return CONVERT(uchar, x > y);
    case GREATER_EQUAL: return CONVERT(uchar, x >= y);
    case LESS: return CONVERT(uchar, x < y);
    default: return CONVERT(uchar, x <= y);
    }
}

kernel void comparison(INPUT(T, src1), INPUT(T, src2), OUTPUT(uchar, dst), WALK, int relation,
                       Quantization src1_quant, Quantization src2_quant)
{
    FOR_EACH_STRIDED_VECTOR(at, x) {
        const VECTOR(T) first = OPERAND(T, src1, s0, at, x), second = OPERAND(T, src2, s1, at, x);
        RESULT(uchar, dst, at, x, compare(relation, VALUE(first, src1_quant), VALUE(second, src2_quant)));
    }
}
