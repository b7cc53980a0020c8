// The skeleton of kernels that reduce one image of PIXEL. shares.py plans their launches.
//
// The image is cut into vectors in raster order, and each work-group takes the next share of them.
#include "group.h"
#include "tensor.h"

typedef VECTOR(PIXEL) pixelv;
typedef PASTE(PIXEL, _lanes) pixel_lanes;

// `each` is the number of vectors for each work-item.
#define SHARED_IMAGE(name) INPUT(PIXEL, name), uint rows, uint cols, uint each

// Vector number `x` of row `y`, and how many steps are left to take.
typedef struct { uint y, x, left; } Cursor;

#define ROW_VECTORS ((cols + LANES - 1) / LANES)

INLINE Cursor cursor_at(uint vector, uint row_vectors, uint steps)
{
    return (Cursor){vector / row_vectors, vector % row_vectors, steps};
}

INLINE Cursor advanced(Cursor at, Cursor step, uint row_vectors)
{
    const bool wraps = at.x + step.x >= row_vectors;
    return (Cursor){at.y + step.y + wraps, at.x + step.x - (wraps ? row_vectors : 0), at.left - 1};
}

#define WALK(at, first, stride)                                                                  \
    for (Cursor at = cursor_at(first, ROW_VECTORS, each), step = cursor_at(stride, ROW_VECTORS, 0); \
         at.left && at.y < rows; at = advanced(at, step, ROW_VECTORS))

// A group's share, with neighbouring vectors for neighbouring work-items, as a GPU reads fastest.
#define FOR_EACH_SHARED(at) \
    WALK(at, get_group_id(0) * get_local_size(0) * each + get_local_id(0), get_local_size(0))
// The same share, in one run for each work-item.
#define FOR_EACH_IN_ORDER(at) WALK(at, get_global_id(0) * each, 1)

// How many lanes at a cursor hold pixels, and the vector there, which is 0 in the other lanes.
#define LANES_AT(at) ((int)min(cols - at.x * LANES, (uint)LANES))
#define VECTOR_AT(name, at) LOAD(PIXEL, STREAM(ROW(name, at.y) + at.x * LANES), LANES_AT(at))

// The vector with `fill` in the lanes from `count` on.
INLINE pixelv padded(pixelv v, int count, PIXEL fill)
{
    if (count == LANES)
        return v;
    pixel_lanes index;
    UNROLL for (int i = 0; i < LANES; i++) index.lane[i] = i;
    return index.vector < (PIXEL)count ? v : (pixelv)fill;
}

// result = combine(result, lane) for every lane of a vector of T.
#define FOLD_LANES(result, combine, T, v)                   \
    do {                                                    \
        const PASTE(T, _lanes) folded = {v};                \
        UNROLL for (int i = 0; i < LANES; i++)              \
            result = combine(result, folded.lane[i]);       \
    } while (0)

// Whether every other group of the launch has come by, with all its atomic updates done. That spares a launch.
// `ticket` is 0 before and after.
INLINE bool arrives_last(global uint *ticket, local uint *number)
{
#if KV_PTX
    asm volatile("membar.gl;" ::: "memory"); // NVIDIA's mem_fence reaches no other group.
#endif
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *number = atomic_inc(ticket) + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    const bool is_last = *number == get_num_groups(0);
    if (is_last && get_local_id(0) == 0)
        atomic_xchg(ticket, 0);
    return is_last;
}

#define FOR_EACH_PARTIAL(i, count) for (uint i = get_local_id(0); i < count; i += get_local_size(0))
