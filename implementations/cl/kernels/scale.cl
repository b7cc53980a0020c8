// scale, from the tables of implementations/resampling.py, which are padded to whole vectors.
#include "sampler.h"

#define TABLES(axis) global const int *first_##axis, global const float *weights_##axis, int taps_##axis, int entries_##axis
#define SCALE(name) \
    kernel void name(IMAGE(src), OUTPUT(PIXEL, dst), int height, int width, TABLES(y), TABLES(x), float factor)
#define FOR_EACH_OUTPUT(y, x)                            \
    const Image image = IMAGE_AT(src, get_global_id(2)); \
    FOR_EACH_LINE(y, height) FOR_EACH_COLUMN(x, width)
#define PUT(v) STORE(PIXEL, LINE(dst, height, y) + x, width - x, v)
#define VECTOR_AT(T, table, x) (*(global const T##v *)((table) + (x)))

SCALE(nearest)
{
    FOR_EACH_OUTPUT(y, x)
        PUT(nearest_at(image, first_y[y], VECTOR_AT(int, first_x, x)));
}

SCALE(bilinear)
{
    FOR_EACH_OUTPUT(y, x)
        PUT(bilinear_at(image, first_y[y], VECTOR_AT(int, first_x, x), weights_y[y], VECTOR_AT(float, weights_x, x)));
}

SCALE(area)
{
    FOR_EACH_OUTPUT(y, x) {
        const intv first = VECTOR_AT(int, first_x, x);
        floatv total = 0.5f;
        for (int j = 0; j < taps_x; j++) {
            const int_lanes col = {MIN(first + j, cols - 1)};
            floatv column = 0;
            for (int i = 0; i < taps_y; i++) {
                global const PIXEL *line = image.pixels + MIN(first_y[y] + i, rows - 1) * image.pitch;
                pixel_lanes taps;
                EVERY_LANE(k) taps.lane[k] = line[col.lane[k]];
                column += TO_FLOAT(taps.vector) * weights_y[(long)i * entries_y + y];
            }
            total += column * VECTOR_AT(float, weights_x, (long)j * entries_x + x);
        }
        PUT(TO_PIXEL(total * factor));
    }
}

INLINE intv pair_sums(global const PIXEL *pixels, int count)
{
    const intv a = CONVERT(int, LOAD(PIXEL, pixels, count)), b = CONVERT(int, LOAD(PIXEL, pixels + LANES, count - LANES));
    return (intv)(a.even + a.odd, b.even + b.odd);
}

SCALE(halve)
{
    FOR_EACH_OUTPUT(y, x) {
        global const PIXEL *upper = image.pixels + 2 * (y * image.pitch + x);
        const intv total = pair_sums(upper, cols - 2 * x) + pair_sums(upper + image.pitch, cols - 2 * x);
        PUT(CONVERT(PIXEL, total >> 2));
    }
}
