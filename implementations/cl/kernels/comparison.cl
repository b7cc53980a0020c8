// One program for each TYPE, which picks the relation at run time.
#include "strided.h"

#define T STORAGE(TYPE)

// A true lane has all bits set.
#ifdef BYTES
#include "bytes.h"
typedef Bytes Number;
#define VALUE(block, quantization) (block)
#define IS_EQUAL(x, y) (at_least(x, y) & at_least(y, x))
#define IS_GREATER(x, y) ~at_least(y, x)
#define IS_AT_LEAST at_least
#define AS_BYTES(mask) (mask)
#else
#ifdef WIDER
typedef VECTOR(T) Number;
#define VALUE(block, quantization) UNPACK(T, block)
#else
typedef floatv Number;
#define VALUE(block, quantization) TO_REAL(TYPE, UNPACK(T, block), quantization)
#endif
#define IS_EQUAL(x, y) (x == y)
#define IS_GREATER(x, y) (x > y)
#define IS_AT_LEAST(x, y) (x >= y)
#define AS_BYTES(mask) PACK(uchar, CONVERT(uchar, mask))
#endif

enum { EQUAL, NOT_EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL };

INLINE uchar_block compare(int relation, Number x, Number y)
{
    switch (relation) {
    case EQUAL: return AS_BYTES(IS_EQUAL(x, y));
    case NOT_EQUAL: return AS_BYTES(~IS_EQUAL(x, y));
    case GREATER: return AS_BYTES(IS_GREATER(x, y));
    case GREATER_EQUAL: return AS_BYTES(IS_AT_LEAST(x, y));
    case LESS: return AS_BYTES(IS_GREATER(y, x));
    default: return AS_BYTES(IS_AT_LEAST(y, x));
    }
}

kernel void comparison(INPUT(T, src1), INPUT(T, src2), OUTPUT(uchar, dst), WALK, int relation,
                       Quantization src1_quant, Quantization src2_quant)
{
    FOR_EACH_STRIDED_VECTOR(at, x) {
        const BLOCK(T) first = OPERAND(T, src1, s0, at, x), second = OPERAND(T, src2, s1, at, x);
        const uchar_block truths = compare(relation, VALUE(first, src1_quant), VALUE(second, src2_quant));
        RESULT(uchar, dst, at, x, UNPACK(uchar, truths));
    }
}
