#include <math.h>
#include <stddef.h>

/* Rows are `pitch` bytes apart. */
void elu(const char *src, size_t src_pitch, char *dst, size_t dst_pitch, size_t rows, size_t cols, float a)
{
    for (size_t y = 0; y < rows; y++) {
        const float *in = (const float *)(src + y * src_pitch);
        float *out = (float *)(dst + y * dst_pitch);
        for (size_t x = 0; x < cols; x++)
            out[x] = in[x] > 0 ? in[x] : a * expm1f(in[x]);
    }
}
