// The minimum, maximum or median under a mask. EXTREME is lesser or greater, or undefined for the median.
//
// A mask is a bit for each tap in raster order. BOX, CROSS and DISK give those of the named masks, whose
// kernels the compiler prunes; masks.py says what `raised` is.
#include "rank.h"

#define SIDE (2 * REACH_X + 1)
#define EACH(i) UNROLL for (int i = 0; i < SIDE; i++)

// What a row of pixels adds to a result: its extreme, or all its values in order.
#ifdef EXTREME

typedef Ranked Line;

INLINE Line line_at(Patch patch, int dy, uint kept, uint raised)
{
    Line extreme = 0;
    EACH(j) if (kept >> j & 1) {
        const Ranked tap = ranked_at(patch, dy, j - REACH_X);
        extreme = kept % (1 << j) ? EXTREME(extreme, tap) : tap;
    }
    return kept % (1 << SIDE) ? extreme : (Ranked)-(raised & 1);
}

INLINE Ranked result_of(const Line *lines)
{
    Ranked extreme = lines[0];
    UNROLL for (int i = 1; i < SIDE; i++) extreme = EXTREME(extreme, lines[i]);
    return extreme;
}

#else

typedef struct { Ranked at[SIDE]; } Line;

INLINE void exchange(Line *line, int low, int high)
{
    const Ranked a = line->at[low], b = line->at[high];
    line->at[low] = lesser(a, b);
    line->at[high] = greater(a, b);
}

INLINE Line sorted(Line line)
{
#if SIDE == 5
    exchange(&line, 0, 3), exchange(&line, 1, 4), exchange(&line, 0, 2), exchange(&line, 1, 3);
    exchange(&line, 0, 1), exchange(&line, 2, 4), exchange(&line, 1, 2), exchange(&line, 3, 4);
    exchange(&line, 2, 3);
#else
    exchange(&line, 0, 1), exchange(&line, 1, 2), exchange(&line, 0, 1);
#endif
    return line;
}

INLINE Line line_at(Patch patch, int dy, uint kept, uint raised)
{
    Line line;
    EACH(j)
        line.at[j] = (ranked_at(patch, dy, j - REACH_X) & (Ranked)-(kept >> j & 1)) | (Ranked)-(raised >> j & 1);
    return sorted(line);
}

// In a square sorted both ways, only the diagonals next to the middle one can hold the median.
INLINE Ranked result_of(const Line *lines)
{
    Line square[SIDE], diagonal;
    EACH(j) {
        EACH(i) square[j].at[i] = lines[i].at[j];
        square[j] = sorted(square[j]);
        diagonal.at[j] = square[j].at[SIDE - 1 - j];
    }
    Ranked median = sorted(diagonal).at[REACH_X];
#if SIDE == 5
    Ranked low = square[0].at[3], high = square[1].at[4];
    UNROLL for (int j = 1; j < 4; j++) {
        low = greater(low, square[j].at[3 - j]);
        high = lesser(high, square[j + 1].at[4 - j]);
    }
    median = greater(lesser(low, high), lesser(greater(low, high), median));
#endif
    return median;
}

#endif

// Where the mask's rows are alike, each row of pixels is ordered once for all the results that it reaches.
#define FILTER(kept, raised, rows_alike)                                                                  \
    FOR_EACH_PATCH(patch, src) {                                                                          \
        Line lines[SIDE];                                                                                 \
        pixelv results[PATCH_ROWS];                                                                       \
        FOR_EACH_ROW(r) {                                                                                 \
            EACH(i) if (rows_alike && r > 0 && i < SIDE - 1)                                              \
                lines[i] = lines[i + 1];                                                                  \
            else                                                                                          \
                lines[i] = line_at(patch, r + i - REACH_Y, kept >> i * SIDE, raised >> i * SIDE);         \
            results[r] = pixels_of(result_of(lines));                                                     \
        }                                                                                                 \
        FOR_EACH_ROW(r) PUT_ROW(uchar, dst, patch, r, results[r]);                                        \
    }

kernel void box_mask(IMAGE(src), OUTPUT(uchar, dst)) { FILTER(BOX, 0, true) }
kernel void cross_mask(IMAGE(src), OUTPUT(uchar, dst)) { FILTER(CROSS, CROSS_RAISED, false) }
#ifdef DISK
kernel void disk_mask(IMAGE(src), OUTPUT(uchar, dst)) { FILTER(DISK, DISK_RAISED, false) }
#endif
kernel void any_mask(IMAGE(src), OUTPUT(uchar, dst), uint kept, uint raised) { FILTER(kept, raised, false) }
