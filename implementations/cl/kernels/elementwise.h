// The skeleton of kernels that treat each element alone, over any number of tensors of one shape.
// elementwise.py plans their launches.
//
//     kernel void add(INPUT(float, a), INPUT(float, b), OUTPUT(float, dst), EXTENT)
//     {
//         FOR_EACH_VECTOR(y, x)
//             PUT(float, dst, y, x, GET(float, a, y, x) + GET(float, b, y, x));
//     }
#include "tensor.h"
#if LANES <= 16
#include "real.h"
#endif

#define EXTENT long rows, long cols

// A work-item takes one vector on a GPU, and a run of CPU_SPAN elements on a CPU.
#if KV_CPU
#define SPAN CPU_SPAN
#define FOR_EACH_VECTOR(y, x)                                                                              \
    for (long y = get_global_id(1), x = get_global_id(0) * SPAN, x##_end = min(x + SPAN, cols);            \
         x < x##_end; x += LANES)
#else
#define SPAN LANES
#define FOR_EACH_VECTOR(y, x) \
    for (long y = get_global_id(1), x = get_global_id(0) * LANES, once = 1; once && y < rows && x < cols; once = 0)
#endif

#define GET(T, name, y, x) LOAD(T, STREAM(ROW(name, y) + x), cols - x)
#define PUT(T, name, y, x, v) STORE(T, STREAM(ROW(name, y) + x), cols - x, v)
#define GET_REAL(type, name, y, x, quantization) TO_REAL(type, GET(STORAGE(type), name, y, x), quantization)
#define PUT_REAL(type, name, y, x, v, quantization) \
    PUT(STORAGE(type), name, y, x, FROM_REAL(type, v, quantization))
