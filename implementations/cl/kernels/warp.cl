// warp_affine, warp_perspective and remap. FORMS is the number of the matrix's rows, or 0 for maps.
#include "sampler.h"

// Past the border all positions are alike. The comparison also replaces a NaN.
INLINE floatv confined(floatv position, int length)
{
    return MIN(position > -1.0f ? position : -1.0f, (float)length);
}

INLINE intv rounded_down(floatv v)
{
#if KV_CPU
    const intv whole = CONVERT(int, v);
    return whole + (v < CONVERT(float, whole));
#else
    return CONVERT(int, floor(v)); // Oclgrind truncates in convert_int_rtn.
#endif
}

INLINE pixelv sample(Image image, floatv ys, floatv xs)
{
    ys = confined(ys, image.rows);
    xs = confined(xs, image.cols);
    const intv y = rounded_down(ys), x = rounded_down(xs);
#if BILINEAR
    return bilinear_at(image, y, x, ys - CONVERT(float, y), xs - CONVERT(float, x));
#else
    return nearest_at(image, y, x);
#endif
}

#if FORMS

kernel void warp(IMAGE(src), INPUT(float, matrix), OUTPUT(uchar, dst))
{
    const Image image = IMAGE_AT(src, get_global_id(2));
    float3 rows_of_matrix[FORMS];
    UNROLL for (int k = 0; k < FORMS; k++)
        rows_of_matrix[k] = vload3(0, ROW(matrix, k));
    FOR_EACH_LINE(y, rows)
        FOR_EACH_COLUMN(x, cols) {
            float_lanes columns;
            EVERY_LANE(i) columns.lane[i] = i;
            floatv forms[FORMS];
            UNROLL for (int k = 0; k < FORMS; k++) {
                const float3 m = rows_of_matrix[k];
                forms[k] = (columns.vector + (float)x) * m.x + (m.y * y + m.z);
            }
#if FORMS == 3
            forms[0] /= forms[2];
            forms[1] /= forms[2];
#endif
            STORE(uchar, LINE(dst, rows, y) + x, cols - x, sample(image, forms[1], forms[0]));
        }
}

#else

kernel void warp(IMAGE(src), INPUT(float, map_x), INPUT(float, map_y), OUTPUT(uchar, dst))
{
    const Image image = IMAGE_AT(src, get_global_id(2));
    FOR_EACH_LINE(y, rows)
        FOR_EACH_COLUMN(x, cols) {
            const floatv xs = LOAD(float, LINE(map_x, rows, y) + x, cols - x);
            const floatv ys = LOAD(float, LINE(map_y, rows, y) + x, cols - x);
            STORE(uchar, LINE(dst, rows, y) + x, cols - x, sample(image, ys, xs));
        }
}

#endif
