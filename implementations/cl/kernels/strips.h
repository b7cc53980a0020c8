// The skeleton of the detectors' stages. A work-item walks down a strip that is LANES wide (one pixel on a
// GPU), and keeps the rows behind it in registers. strips.py plans the launches.
#include "tensor.h"

// An image's size, and whether it is extended by replication. A caller that knows where it reads can spare the
// branch for each row, so that a GPU overlaps the loads of several.
typedef struct {
    int rows, cols, replicates;
    enum { ANYWHERE, INSIDE, NEAR_EDGES } reads;
} Extent;
#define EXTENT int rows, int cols, int replicates, int strip_rows

// Stands first in a kernel. A strip to the right of the image has no rows, and no source rows either.
#define BEGIN_STRIP                                                              \
    const Extent extent = {rows, cols, replicates, ANYWHERE};                    \
    const int x = get_global_id(0) * LANES, top = get_global_id(1) * strip_rows; \
    const int bottom = top + (x < cols ? MIN(strip_rows, rows - top) : -MAX_WINDOW)

// Runs from `reach` rows above the strip to as many below; the output row `y - reach` is due if IS_DUE.
#ifndef SOURCE_LOOP
#define SOURCE_LOOP
#endif
#define FOR_EACH_SOURCE_ROW(y, reach) \
    SOURCE_LOOP for (int y = top - (reach), left = bottom - top + 2 * (reach); left > 0; y++, left--)
#define IS_DUE(y, reach) ((y) >= top + (reach))

// Unrolled for a `count` that is known only once its function is inlined.
#define MAX_WINDOW 7
#define UP_TO(i, count) UNROLL for (int i = 0; i < MAX_WINDOW; i++) if (i < (count))

// Drops the oldest of a window's rows and appends one.
#define PUSH(window, length, newest)                           \
    do {                                                       \
        UP_TO(age, (length) - 1)                               \
            (window)[age] = (window)[age + 1];                 \
        (window)[(length) - 1] = (newest);                     \
    } while (0)

// taps[j] = P[y, x + j - reach] for j up to 2 * reach, where a border that is not replicated holds `outside`.
#define DEFINE_READ_ROW(T)                                                                                  \
    INLINE void read_row_##T(T##v *taps, global const T *pixels, long pitch, Extent extent, int y, int x,   \
                             int reach, T outside)                                                          \
    {                                                                                                       \
        const int row = extent.reads == INSIDE ? y : CLAMP(y, 0, extent.rows - 1);                          \
        const bool inside = row == y && x >= reach && x + reach + LANES <= extent.cols;                     \
        global const T *line = pixels + row * pitch;                                                        \
        if (extent.reads == ANYWHERE ? inside : extent.reads == INSIDE) {                                   \
            UP_TO(j, 2 * reach + 1)                                                                         \
                taps[j] = *(global const T##_run *)(line + x + j - reach);                                  \
        } else {                                                                                            \
            T run[LANES + MAX_WINDOW - 1];                                                                  \
            EDGE_LOOP(j, LANES + 2 * reach) {                                                               \
                const int at = x + j - reach, col = CLAMP(at, 0, extent.cols - 1);                          \
                const T nearest = line[col];                                                                \
                run[j] = extent.replicates || (row == y && col == at) ? nearest : outside;                  \
            }                                                                                               \
            UP_TO(j, 2 * reach + 1)                                                                         \
                taps[j] = *(const T##_run *)(run + j);                                                      \
        }                                                                                                   \
    }
#if KV_CPU
#define DEFINE_RUN(T) typedef T##_block T##_run;
#define EDGE_LOOP EACH_LANE
#else
#define DEFINE_RUN(T) typedef T T##_run;
#define EDGE_LOOP UP_TO
#endif
#define DEFINE_PLANE(T) DEFINE_RUN(T) DEFINE_READ_ROW(T)
DEFINE_PLANE(uchar)
DEFINE_PLANE(short)
DEFINE_PLANE(int)
DEFINE_PLANE(float)
#define READ_ROW(T, taps, name, y, reach, outside) \
    PASTE(read_row_, T)(taps, ROW(name, 0), name##_pitch, extent, y, x, reach, outside)
#define PUT_STRIP_ROW(T, name, y, v) STORE(T, ROW(name, y) + x, cols - x, v)

// Bit i is set if lane i of a comparison's result is.
#if KV_CPU && defined(__AVX512BW__) && LANES == 64
#define LANE_BITS(mask) __builtin_ia32_cvtb2mask512(mask)
#elif KV_CPU && defined(__SSE2__) && LANES == 16
#define LANE_BITS(mask) (ulong)__builtin_ia32_pmovmskb128(CONVERT(char, mask))
#elif KV_CPU
INLINE ulong lane_bits(charv mask)
{
    const char_lanes each = {mask};
    ulong bits = 0;
    UNROLL for (int i = 0; i < LANES; i++) bits |= (ulong)(each.lane[i] & 1) << i;
    return bits;
}
#define LANE_BITS(mask) lane_bits(CONVERT(char, mask))
#else
#define LANE_BITS(mask) (uint)(mask)
#endif

// Visits the columns of the marked lanes that lie at least `margin` from every edge.
#if KV_CPU
#define FOR_EACH_MARKED_COLUMN(col, mask, y, margin)                                                     \
    for (ulong rest = LANE_BITS(mask); rest; rest &= rest - 1)                                   \
        for (int col = x + popcount(~rest & (rest - 1)), once = IS_INSIDE(y, col, margin); once; once = 0)
#else
#define FOR_EACH_MARKED_COLUMN(col, mask, y, margin) \
    for (int col = x, once = (mask) && IS_INSIDE(y, col, margin); once; once = 0)
#endif
#define IS_INSIDE(y, col, margin) ((y) >= (margin) && (y) < rows - (margin) && (col) >= (margin) && (col) < cols - (margin))
