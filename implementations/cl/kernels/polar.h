// The exact length and direction of integer gradients, with no need for doubles.
#include "functions.h"
#include "tensor.h"

// The integer nearest to the root of up to 2^30. The estimate is one off only next to a perfect
// square, where the result is still the nearest.
INLINE intv rounded_root(intv square)
{
    const intv root = CONVERT(int, sqrt(CONVERT(float, square)));
    return square > root * root + root ? root + 1 : root;
}

// The same up to 2^62, where the estimate r is mended by sqrt(s) - r = (s - r^2) / (sqrt(s) + r).
INLINE longv rounded_long_root(longv square)
{
    const floatv estimate = sqrt(CONVERT(float, square));
    longv root = CONVERT(long, estimate);
    const floatv error = CONVERT(float, square - root * root) / MAX(estimate + CONVERT(float, root), 1.0f);
    root += CONVERT(long, floor(error));
    return square > root * root + root ? root + 1 : root;
}

INLINE uintv size_of(intv v) { return v < 0 ? -AS(uint, v) : AS(uint, v); }

// Whether low / high is below an irrational tangent, given as 96 binary places, lowest word first.
INLINE bool is_below(uint low, uint high, global const uint *tangent)
{
    ulong product = 0;
    for (int i = 0; i < 3; i++)
        product = ((ulong)high * tangent[i] + product) >> 32;
    return low <= product;
}

// floor(atan(low / high) + shift), in `steps` to the turn. `tangents` holds those of the steps' lower ends.
INLINE intv octant_step(uintv low, uintv high, intv is_multiple_of_45, float steps, float shift,
                        global const uint *tangents)
{
    // Within 2.5e-7 radians, so that with rounding the estimate is less than 1 / ONE of a step off.
    const float fit[] = {0.9999961f, -0.33317396f, 0.19807999f, -0.13233893f, 0.07963202f, -0.03361044f, 0.006813603f};
    enum { ONE = 1 << 13 };
    const floatv ratio = divide_moderate(CONVERT(float, low), MAX(CONVERT(float, high), 1.0f));
    const floatv radians = ratio * POLYNOMIAL(ratio * ratio, fit);
    const intv raised = CONVERT(int, FMA(radians, ONE * steps / (2 * M_PI_F), shift * ONE + 1));
    const intv doubtful = ((raised & (ONE - 2)) == 0) & ~is_multiple_of_45;
    int_lanes step = {raised >> 13};
    if (ANY(doubtful)) {
        const uint_lanes lows = {low}, highs = {high};
        const int_lanes doubts = {doubtful};
        int_lanes mended = step;
        EACH_LANE(i, LANES)
            if (doubts.lane[i])
                mended.lane[i] -= is_below(lows.lane[i], highs.lane[i], tangents + 3 * mended.lane[i]);
        return mended.vector;
    }
    return step.vector;
}

// The `phase` of (gx, gy). polar.py makes `tangents`.
INLINE intv phase_of(intv gx, intv gy, bool is_signed, global const uint *tangents)
{
    const uintv x = size_of(gx), y = size_of(gy), low = MIN(x, y), high = MAX(x, y);
    const intv exact = (low == 0) | (low == high);
    const intv step = octant_step(low, high, exact, is_signed ? 256 : 360, is_signed ? 0.5f : 0, tangents);
    if (is_signed) {
        intv angle = y > x ? 64 - step : step;
        angle = gx < 0 ? 128 - angle : angle;
        return (gy < 0 ? -angle : angle) & 255;
    }
    // In half degrees, odd between the whole ones, so that a mirror image is truncated the right way.
    intv halves = exact ? 2 * step : 2 * step + 1;
    halves = y > x ? 180 - halves : halves;
    return ((gx ^ gy) < 0 ? 360 - halves : halves) >> 1;
}
