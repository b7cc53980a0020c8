// A work-item moves down one column, so neighbours stay neighbours whatever the alignment.
// A column is one word wide, and a word may hold several elements.
#include "tensor.h"

// Strides are in bytes. Axes come fastest first.
typedef struct { long length, before, src_length, src_stride, dst_stride; } Axis;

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

INLINE long next_index(ulong *item, ulong length)
{
    const ulong rest = *item / length, index = *item - rest * length;
    *item = rest;
    return index;
}

// Where the work-item's column crosses row 0, as `place_on` has it, and in .s3 its first row.
INLINE long4 locate_column(global const Axis *axes, int rank, long strips, int mode)
{
    ulong item = get_global_id(0);
    long3 column = place_on(axes[0], next_index(&item, axes[0].length), mode);
    const long top = ROWS * next_index(&item, strips);
    for (int axis = 2; axis < rank; axis++)
        column += place_on(axes[axis], next_index(&item, axes[axis].length), mode);
    return (long4)(column, top);
}

#define WORD_AT(T, name, bytes) (*(global T *)(name + name##_start + (bytes)))

// The `strips` work-items of a column take its runs of ROWS rows in turn. A run's loads go out together.
#define DEFINE_PAD(bytes, T)                                                                          \
    kernel void pad##bytes(global const char *src, long src_start, global char *dst, long dst_start,  \
                           global const Axis *axes, int rank, long items, long strips, int mode,      \
                           T value)                                                                   \
    {                                                                                                 \
        if (get_global_id(0) >= items)                                                                \
            return;                                                                                   \
        const Axis down = axes[1];                                                                    \
        const long4 column = locate_column(axes, rank, strips, mode);                                 \
        for (long top = column.s3; top < down.length; top += strips * ROWS) {                         \
            const int rows = min(down.length - top, (long)ROWS);                                      \
            const long inner = top - down.before, first = column.s0 + inner * down.src_stride;        \
            const int inside = clamp(-inner, 0L, (long)ROWS);                                         \
            const int after = clamp(down.src_length - inner, 0L, (long)ROWS);                         \
            T words[ROWS];                                                                            \
            UNROLL for (int y = 0; y < ROWS; y++) {                                                   \
                words[y] = value;                                                                     \
                if (y >= inside && y < after && !column.s2)                                           \
                    words[y] = WORD_AT(T, src, first + y * down.src_stride);                          \
                else if (mode != CONSTANT && y < rows)                                                \
                    words[y] = WORD_AT(T, src, column.s0 + place_on(down, top + y, mode).s0);         \
            }                                                                                         \
            UNROLL for (int y = 0; y < ROWS; y++)                                                     \
                if (y < rows)                                                                         \
                    WORD_AT(T, dst, column.s1 + (top + y) * down.dst_stride) = words[y];              \
        }                                                                                             \
    }

DEFINE_PAD(1, uchar)
DEFINE_PAD(2, ushort)
DEFINE_PAD(4, uint)
DEFINE_PAD(16, uint_block)
