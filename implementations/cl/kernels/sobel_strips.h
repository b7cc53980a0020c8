// Sobel gradients of SIZE down a strip.
#include "strips.h"

#if SIZE == 3
#define SMOOTH(v) (v[0] + v[2] + (SUM)2 * v[1])
#define DIFFER(v) (v[2] - v[0])
#elif SIZE == 5
#define SMOOTH(v) (v[0] + v[4] + (SUM)4 * (v[1] + v[3]) + (SUM)6 * v[2])
#define DIFFER(v) (v[4] - v[0] + (SUM)2 * (v[3] - v[1]))
#else
#define SMOOTH(v) (v[0] + v[6] + (SUM)6 * (v[1] + v[5]) + (SUM)15 * (v[2] + v[4]) + (SUM)20 * v[3])
#define DIFFER(v) (v[6] - v[0] + (SUM)4 * (v[5] - v[1]) + (SUM)5 * (v[4] - v[2]))
#endif
#if KV_CPU && SIZE < 7
#define SUM short
#else
#define SUM int
#endif

#define FOR_EACH_GRADIENT(y, gx, gy, src, outside)                                           \
    VECTOR(SUM) smoothed[SIZE] = {0}, differences[SIZE] = {0};                               \
    FOR_EACH_SOURCE_ROW(source_row, SIZE / 2) {                                              \
        ucharv pixels[SIZE];                                                                 \
        VECTOR(SUM) wide[SIZE];                                                              \
        READ_ROW(uchar, pixels, src, source_row, SIZE / 2, outside);                         \
        UNROLL for (int j = 0; j < SIZE; j++) wide[j] = CONVERT(SUM, pixels[j]);             \
        PUSH(smoothed, SIZE, SMOOTH(wide));                                                  \
        PUSH(differences, SIZE, DIFFER(wide));                                               \
        const int y = source_row - SIZE / 2;                                                 \
        const intv gx = CONVERT(int, SMOOTH(differences)), gy = CONVERT(int, DIFFER(smoothed)); \
        if (y >= top)
#define END_GRADIENTS }
