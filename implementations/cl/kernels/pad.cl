// A work-item moves down one column, so neighbours stay neighbours whatever the alignment.
// A column is one word wide, and a word may hold several elements.
#include "indices.h"
#include "tensor.h"

// Strides are in bytes.
DEFINE_AXIS(long before, src_length, src_stride, dst_stride)

// A mirror's number is how often it repeats the edge.
enum { REFLECT, SYMMETRIC, CONSTANT };

// The offsets of an index in src and in dst, and 1 if the constant fills it.
INLINE long3 place_on(Axis axis, long index, int mode)
{
    const long inner = index - axis.before, beyond = inner - axis.src_length;
    const long origin = inner < 0 ? -inner - mode : beyond >= 0 ? axis.src_length - 2 + mode - beyond : inner;
    const long blank = mode == CONSTANT && (inner < 0 || beyond >= 0);
    return (long3)(origin * axis.src_stride, index * axis.dst_stride, blank);
}

// Where the work-item's column crosses row 0, as `place_on` has it, and in .s3 its first row.
INLINE long4 locate_column(AXES, Length strips, int mode)
{
    ulong item = get_global_id(0);
    long3 column = place_on(near.axis[0], take_index(&item, near.axis[0].length), mode);
    const long top = ROWS * take_index(&item, strips);
    FOR_EACH_AXIS(axis, 2, column += place_on(axis, take_index(&item, axis.length), mode))
    return (long4)(column, top);
}

// The `strips` work-items of a column take its runs of ROWS rows in turn. A run's loads go out together.
#define DEFINE_PAD(bytes, T)                                                                          \
    kernel void pad##bytes(global const char *src, long src_start, global char *dst, long dst_start,  \
                           AXES, long items, Length strips, int mode, T value)                        \
    {                                                                                                 \
        if (get_global_id(0) >= items)                                                                \
            return;                                                                                   \
        const Axis down = near.axis[1];                                                               \
        const long4 column = locate_column(near, axes, rank, strips, mode);                           \
        src += src_start + column.s0;                                                                 \
        for (long top = column.s3; top < down.length.count; top += strips.count * ROWS) {             \
            const int rows = min(down.length.count - top, (ulong)ROWS);                               \
            const long inner = top - down.before;                                                     \
            const int inside = clamp(-inner, 0L, (long)ROWS);                                         \
            const int after = column.s2 ? 0 : clamp(down.src_length - inner, 0L, (long)ROWS);         \
            global const char *from = src + inner * down.src_stride;                                  \
            global char *to = dst + dst_start + column.s1 + top * down.dst_stride;                    \
            T words[ROWS];                                                                            \
            UNROLL for (int y = 0; y < ROWS; y++, from += down.src_stride)                            \
                words[y] = y >= inside && y < after ? *(global const T *)from : value;                \
            UNROLL for (int y = 0; y < ROWS; y++, to += down.dst_stride)                              \
                if (y < rows)                                                                         \
                    *(global T *)to = words[y];                                                       \
            /* The few mirrored rows got the constant, and get their own words now. */                \
            if (mode != CONSTANT && after - inside < rows)                                            \
                ROLLED for (int y = 0; y < rows; y++) if (y < inside || y >= after) {                 \
                    const long3 place = place_on(down, top + y, mode);                                \
                    *(global T *)(dst + dst_start + column.s1 + place.s1) = *(global const T *)(src + place.s0); \
                }                                                                                     \
        }                                                                                             \
    }

DEFINE_PAD(1, uchar)
DEFINE_PAD(2, ushort)
DEFINE_PAD(4, uint)
DEFINE_PAD(16, uint_block)
