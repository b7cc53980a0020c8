#define SCORE uchar
#include "peaks.h"

// A GPU has no arithmetic narrower than 32 bits.
#if KV_CPU
#define GREY uchar
#else
#define GREY int
#endif
typedef VECTOR(GREY) greyv;

INLINE greyv extreme(greyv a, greyv b, bool greater) { return greater ? MAX(a, b) : MIN(a, b); }
#define WORSE(a, b) extreme(a, b, dark)
#define BETTER(a, b) extreme(a, b, !dark)

// The best over all runs of 9 of the worst in the run. Two runs share each stretch of 8.
INLINE greyv best_run(const greyv ring[16], bool dark)
{
    greyv twos[8], fours[8], best;
    UNROLL for (int i = 0; i < 8; i++) twos[i] = WORSE(ring[2 * i + 1], ring[(2 * i + 2) % 16]);
    UNROLL for (int i = 0; i < 8; i++) fours[i] = WORSE(twos[i], twos[(i + 1) % 8]);
    UNROLL for (int i = 0; i < 8; i++) {
        const greyv run = WORSE(WORSE(fours[i], fours[(i + 2) % 8]), BETTER(ring[2 * i], ring[(2 * i + 9) % 16]));
        best = i ? BETTER(best, run) : run;
    }
    return best;
}

// No run is better than this, since each holds one of any two opposite pixels.
INLINE greyv best_bound(const greyv ring[16], bool dark)
{
    return WORSE(BETTER(ring[0], ring[8]), BETTER(ring[4], ring[12]));
}

INLINE greyv contrast(greyv brighter, greyv darker, greyv centre)
{
    const greyv up = MAX(brighter, centre) - centre, down = centre - MIN(darker, centre);
    return MAX(up, down);
}

#define RING_PIXEL(i) CONVERT(GREY, LOAD(uchar, at + down[i] * src_pitch + down[(i + 4) % 16], count))

// Writes M where it may pass the threshold and 0 elsewhere; without `scores`, marks the corners at once.
// A strip starts 3 columns in, so that no ring reaches outside the image.
kernel void score(EXTENT, INPUT(uchar, src), OUTPUT(uchar, scores), MARKS, uchar threshold)
{
    BEGIN_STRIP;
    const int down[16] = {-3, -3, -2, -1, 0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3}, count = cols - 6 - x;
    for (int y = top; y < bottom; y++) {
        greyv found = 0;
        if (y >= 3 && y < rows - 3 && count > 0) {
            global const uchar *at = ROW(src, y) + x + 3;
            const greyv centre = CONVERT(GREY, LOAD(uchar, at, count));
            greyv ring[16];
            UNROLL for (int i = 0; i < 16; i += 4) ring[i] = RING_PIXEL(i);
            if (LANE_BITS(contrast(best_bound(ring, false), best_bound(ring, true), centre) > threshold)) {
                UNROLL for (int i = 0; i < 16; i++) if (i % 4) ring[i] = RING_PIXEL(i);
                found = contrast(best_run(ring, false), best_run(ring, true), centre);
            }
        }
        if (!scores)
            FOR_EACH_MARKED_COLUMN(col, found > threshold, y, 0) {
                mark(bits, counts, y * cols + col + 3);
            }
        if (scores) {
            STORE(uchar, ROW(scores, y) + x + 3, cols - x - 3, CONVERT(uchar, found));
            for (int col = x; col < MIN(3, cols) && col < x + LANES; col++)
                ROW(scores, y)[col] = 0;
        }
    }
}

kernel void list_corners(LISTED, global const uchar *scores, int cols, global int2 *points, global float *strengths)
{
    FOR_EACH_LISTED(index, rank) {
        points[rank] = (int2)(index / cols, index % cols);
        strengths[rank] = scores ? scores[index] - 1 : 1;
    }
}
