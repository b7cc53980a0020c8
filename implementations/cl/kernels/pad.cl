// Rows are made of words, and a word may hold several elements.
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
    long3 column = KV_CPU ? (long3)0 : place_on(near.axis[0], take_index(&item, near.axis[0].length), mode);
    const long top = ROWS * take_index(&item, strips);
    FOR_EACH_AXIS(axis, 2, column += place_on(axis, take_index(&item, axis.length), mode))
    return (long4)(column, top);
}

#define WORD(T, address) (*(global T *)(address))

#if KV_CPU
INLINE void copy_bytes(global char *to, global const char *from, long count)
{
    const long last = count - (long)sizeof(uint_block);
    if (last < 0) {
        EACH_LANE(i, count) to[i] = from[i];
        return;
    }
    for (long i = 0; i < last; i += sizeof(uint_block))
        WORD(uint_block, to + i) = WORD(uint_block, from + i);
    WORD(uint_block, to + last) = WORD(uint_block, from + last);
}

// A work-item takes a run of ROWS whole rows.
#define PAD_COLUMN(T)                                                                                \
    const Axis along = near.axis[0];                                                                 \
    for (long y = column.s3; y < min(column.s3 + ROWS, (long)down.length.count); y++) {              \
        const long3 row = place_on(down, y, mode);                                                   \
        global char *to = dst + row.s1;                                                              \
        if (column.s2 + row.s2) {                                                                    \
            for (long x = 0; x < along.length.count; x++)                                            \
                WORD(T, to + x * sizeof(T)) = value;                                                 \
            continue;                                                                                \
        }                                                                                            \
        copy_bytes(to + along.before * sizeof(T), src + row.s0, along.src_length * sizeof(T));       \
        ROLLED for (long i = 0; i < along.length.count - along.src_length; i++) {                    \
            const long3 word = place_on(along, i < along.before ? i : i + along.src_length, mode);   \
            WORD(T, to + word.s1) = word.s2 ? value : WORD(T, src + row.s0 + word.s0);               \
        }                                                                                            \
    }
#else
// A work-item moves down a column of words, so neighbours stay neighbours whatever the alignment.
// The `strips` work-items of a column take its runs of ROWS rows in turn. A run's loads go out together.
#define PAD_COLUMN(T)                                                                                \
    for (long top = column.s3; top < down.length.count; top += strips.count * ROWS) {                \
        const int rows = min(down.length.count - top, (ulong)ROWS);                                  \
        const long inner = top - down.before;                                                        \
        const int inside = clamp(-inner, 0L, (long)ROWS);                                            \
        const int after = column.s2 ? 0 : clamp(down.src_length - inner, 0L, (long)ROWS);            \
        global const char *from = src + inner * down.src_stride;                                     \
        global char *to = dst + top * down.dst_stride;                                               \
        T words[ROWS];                                                                               \
        UNROLL for (int y = 0; y < ROWS; y++, from += down.src_stride)                               \
            words[y] = y >= inside && y < after ? WORD(T, from) : value;                             \
        UNROLL for (int y = 0; y < ROWS; y++, to += down.dst_stride)                                 \
            if (y < rows)                                                                            \
                WORD(T, to) = words[y];                                                              \
        /* The few mirrored rows got the constant, and get their own words now. */                   \
        if (mode != CONSTANT && after - inside < rows)                                               \
            ROLLED for (int y = 0; y < rows; y++) if (y < inside || y >= after) {                    \
                const long3 place = place_on(down, top + y, mode);                                   \
                WORD(T, dst + place.s1) = WORD(T, src + place.s0);                                   \
            }                                                                                        \
    }
#endif

#define DEFINE_PAD(bytes, T)                                                                         \
    kernel void pad##bytes(global const char *src, long src_start, global char *dst, long dst_start, \
                           AXES, long items, Length strips, int mode, T value)                       \
    {                                                                                                \
        if (get_global_id(0) >= items)                                                               \
            return;                                                                                  \
        const Axis down = near.axis[1];                                                              \
        const long4 column = locate_column(near, axes, rank, strips, mode);                          \
        src += src_start + column.s0;                                                                \
        dst += dst_start + column.s1;                                                                \
        PAD_COLUMN(T)                                                                                \
    }

DEFINE_PAD(1, uchar)
DEFINE_PAD(2, ushort)
DEFINE_PAD(4, uint)
DEFINE_PAD(16, uint_block)
