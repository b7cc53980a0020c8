// Kernels that apply FUNCTION(x, a, b) to the real value of each element of data type TYPE.
#include "elementwise.h"

#define T STORAGE(TYPE)
#define PARAMETERS float a, float b, Quantization src_quant, Quantization dst_quant

kernel void apply(INPUT(T, src), OUTPUT(T, dst), EXTENT, PARAMETERS)
{
    FOR_EACH_VECTOR(y, x)
        PUT_REAL(TYPE, dst, y, x, FUNCTION(GET_REAL(TYPE, src, y, x, src_quant), a, b), dst_quant);
}
