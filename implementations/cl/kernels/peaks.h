// Marks the pixels of a plane of SCORE that are above `least` and survive non-maxima suppression.
#include "strips.h"
#include "marks.h"

kernel void mark_peaks(EXTENT, INPUT(SCORE, scores), MARKS, SCORE least, int margin)
{
    BEGIN_STRIP;
    typedef VECTOR(SCORE) scorev;
    scorev above = 0, before = 0, centre = 0, after = 0;
    FOR_EACH_SOURCE_ROW(y, 1) {
        scorev taps[3];
        READ_ROW(SCORE, taps, scores, y, 1, 0);
        const scorev sides = MAX(taps[0], taps[2]), greatest = MAX(sides, taps[1]);
        if (IS_DUE(y, 1))
            FOR_EACH_MARKED_COLUMN(col, centre >= before & centre > MAX(after, greatest), y - 1, margin)
                mark(bits, counts, (y - 1) * cols + col);
        before = MAX(above, taps[0]);
        centre = taps[1];
        after = MAX(taps[2], least);
        above = greatest;
    }
}
