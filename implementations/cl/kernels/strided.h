// The skeleton of kernels whose tensors have any rank and strides of their own. broadcast.py plans them.
#include "elementwise.h"
#include "indices.h"

DEFINE_AXIS(long strides[4])

// The four offsets of a point.
INLINE long4 locate(AXES, ulong point)
{
    long4 place = 0;
    FOR_EACH_AXIS(axis, 0,
                  place += (k + 1 < rank ? take_index(&point, axis.length) : (long)point) * vload4(0, axis.strides))
    return place;
}

#define AT(T, name, bytes) ((global T *)((global char *)(name + name##_offset) + (bytes)))

// `steps` are the strides of the two inputs along a row of `cols` elements.
#define WALK AXES, long items, long cols, long2 steps

// The work-item's run starts at the offsets at.s0 and at.s1 of the inputs and at.s2 of the output,
// which are column at.s3 of a row.
#if KV_CPU
#define FOR_EACH_STRIDED_VECTOR(at, x)                           \
    const long4 at = locate(near, axes, rank, get_global_id(0)); \
    for (long x = 0, x##_end = min(cols - at.s3, (long)SPAN); x < x##_end; x += LANES)
#else
// On a GPU, the work-items of a row take its vectors in turn.
#define FOR_EACH_STRIDED_VECTOR(at, x)                           \
    if (get_global_id(0) >= items)                               \
        return;                                                  \
    const long4 at = locate(near, axes, rank, get_global_id(0)); \
    ROLLED for (long x = 0, x##_leap = near.axis[0].length.count * LANES; x < cols - at.s3; x += x##_leap)
#endif

#define LEFT(at, x) (cols - at.s3 - x)
// A block, so that the next operand's load need not wait for it.
#define OPERAND(T, name, which, at, x) \
    (steps.which ? LOAD_BLOCK(T, AT(T, name, at.which) + x, LEFT(at, x)) : PACK(T, (VECTOR(T))(*AT(T, name, at.which))))
#define RESULT(T, name, at, x, v) STORE(T, AT(T, name, at.s2) + x, LEFT(at, x), v)
