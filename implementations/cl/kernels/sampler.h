// Reads an image at LANES places at once, anywhere in or around it. sampling.py plans the launches.
#include "image.h"

#define EVERY_LANE(i) UNROLL for (int i = 0; i < LANES; i++)

// Each work-item takes every n-th vector of every n-th row, so any launch covers the output.
#define FOR_EACH_COLUMN(x, cols) for (int x = get_global_id(0) * LANES; x < (cols); x += get_global_size(0) * LANES)
#define FOR_EACH_LINE(y, rows) for (int y = get_global_id(1); y < (rows); y += get_global_size(1))
#define LINE(name, rows, y) ROW(name, (long)get_global_id(2) * (rows) + (y))

// taps[i * side + j] = P[y + i, x + j]
INLINE void read_taps(pixel_lanes *taps, Image image, intv y, intv x, int side)
{
    const int_lanes ys = {y}, xs = {x};
    if (!ANY((y | x | (image.rows - side - y) | (image.cols - side - x)) < 0) && image.pitch <= INT_MAX) {
        EVERY_LANE(i) {
            global const PIXEL *at = image.pixels + xs.lane[i] + (long)ys.lane[i] * (int)image.pitch;
            UNROLL for (int k = 0; k < side * side; k++)
                taps[k].lane[i] = at[k / side * image.pitch + k % side];
        }
    } else {
        const intv zero = 0;
        UNROLL for (int k = 0; k < side * side; k++) {
            const intv at_y = y + k / side, at_x = x + k % side;
            const int_lanes row = {CLAMP(at_y, zero, image.rows - 1)}, col = {CLAMP(at_x, zero, image.cols - 1)};
            const intv outside = (row.vector != at_y | col.vector != at_x) & -image.border_is_constant;
            pixel_lanes nearest;
            EVERY_LANE(i) nearest.lane[i] = image.pixels[row.lane[i] * image.pitch + col.lane[i]];
            taps[k].vector = CONVERT(PIXEL_MASK, outside) ? (pixelv)image.border_value : nearest.vector;
        }
    }
}

INLINE pixelv nearest_at(Image image, intv y, intv x)
{
    pixel_lanes tap;
    read_taps(&tap, image, y, x, 1);
    return tap.vector;
}

#if FLOAT_PIXELS
#define TO_FLOAT(v) (v)
#define TO_PIXEL(v) (v)
// The difference of two floats could overflow.
#define BLEND(a, b, share) fma(share, b, fma(-share, a, a))
#else
// Through the bits of a float, since a GPU converts at an eighth of the rate at which it adds.
#define TO_FLOAT(v) (AS(float, CONVERT(int, v) + as_int(ROUNDER)) - ROUNDER)
#define TO_PIXEL(v) CONVERT(PIXEL, CONVERT(int, v))
// Equal integers give their own value.
#define BLEND(a, b, share) ((a) + (share) * ((b) - (a)))
#endif

INLINE pixelv bilinear_at(Image image, intv y, intv x, floatv dy, floatv dx)
{
    pixel_lanes taps[4];
    read_taps(taps, image, y, x, 2);
    const floatv a = TO_FLOAT(taps[0].vector), b = TO_FLOAT(taps[1].vector);
    const floatv c = TO_FLOAT(taps[2].vector), d = TO_FLOAT(taps[3].vector);
    const floatv upper = BLEND(a, b, dx), lower = BLEND(c, d, dx);
    return TO_PIXEL(BLEND(upper, lower, dy));
}
