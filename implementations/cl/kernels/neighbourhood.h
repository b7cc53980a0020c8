// The skeleton of kernels that read the pixels around each pixel. neighbourhood.py plans their launches.
//
// A work-item takes patches of the image, LANES wide and PATCH_ROWS high, with the border already applied.
//
//     kernel void rightwards(IMAGE(src), OUTPUT(uchar, dst))
//     {
//         FOR_EACH_PATCH(patch, src)
//             FOR_EACH_ROW(i)
//                 PUT_ROW(uchar, dst, patch, i, neighbours(patch, i, -1));
//     }
//
// Build options give PIXEL, REACH_Y, REACH_X (at most LANES), and each form's sizes.
#include "image.h"

#if KV_CPU

// A work-item copies a tile to local memory, and then goes through its patches.
#define TILE_ROWS CPU_TILE_ROWS
#define TILE_COLS CPU_TILE_COLS
#define PATCH_ROWS CPU_PATCH_ROWS
#define MARGIN (64 / (int)sizeof(PIXEL))
#define TILE_PITCH (TILE_COLS + 2 * MARGIN)

// `pixels` is the first pixel of a tile or patch, and (y, x) its place in the image.
typedef struct {
    local PIXEL *pixels;
    int y, x;
} Patch;

INLINE void fill_tile(Patch tile, Image image, int height, int width)
{
    const int first = MAX(-REACH_X, -tile.x), end = MIN(width + REACH_X, image.cols - tile.x);
    for (int i = -REACH_Y; i < height + REACH_Y; i++) {
        const int y = tile.y + i, row = CLAMP(y, 0, image.rows - 1);
        global const PIXEL *source = image.pixels + row * image.pitch + tile.x;
        local PIXEL *line = tile.pixels + i * TILE_PITCH;
        int j = first;
        if (end - first >= LANES && (row == y || !image.border_is_constant)) {
            // The last vector overlaps the one before, so that no tail is left.
            for (; j < end; j += LANES) {
                const int at = MIN(j, end - LANES);
                __builtin_prefetch((const char *)((size_t)(source + at) + 4 * image.pitch * sizeof(PIXEL)));
                *(local BLOCK(PIXEL) *)(line + at) = LOAD(PIXEL, source + at, LANES);
            }
            j = end;
        }
        ROLLED for (int left = -REACH_X; left < first; left++)
            line[left] = extended_pixel(image, y, tile.x + left);
        ROLLED for (; j < width + REACH_X; j++)
            line[j] = extended_pixel(image, y, tile.x + j);
    }
}

// P[y + dy, x + dx] for each x of the patch.
INLINE pixelv neighbours(Patch patch, int dy, int dx)
{
    return *(local const BLOCK(PIXEL) *)(patch.pixels + dy * TILE_PITCH + dx);
}

// Stands once, in the outermost scope of a kernel. Every work-item must reach it.
#define FOR_EACH_PATCH(patch, name)                                                                       \
    local PIXEL tile_memory[(TILE_ROWS + 2 * REACH_Y) * TILE_PITCH] __attribute__((aligned(64)));         \
    const Patch tile = {tile_memory + REACH_Y * TILE_PITCH + MARGIN, get_group_id(1) * TILE_ROWS,         \
                        get_group_id(0) * TILE_COLS};                                                     \
    const int tile_rows = MIN(rows - tile.y, TILE_ROWS), tile_cols = MIN(cols - tile.x, TILE_COLS);       \
    fill_tile(tile, IMAGE_AT(name, get_group_id(2)), tile_rows, tile_cols);                               \
    for (int top = 0; top < tile_rows; top += PATCH_ROWS)                                                 \
        for (int left = 0; left < tile_cols; left += LANES)                                               \
            for (Patch patch = {tile.pixels + top * TILE_PITCH + left, tile.y + top, tile.x + left},      \
                       *once = &patch; once; once = 0)

#else
#include "register_patch.h"
#endif

#define FOR_EACH_ROW(i) UNROLL for (int i = 0; i < PATCH_ROWS; i++)

// Row i of the patch in a tensor of the image's shape, and a store there that stops at the image's edges.
#define PATCH_ROW(name, patch, i) (ROW(name, (long)get_group_id(2) * rows + patch.y) + patch.x + (i) * name##_pitch)
#define PUT_ROW(T, name, patch, i, v)                                  \
    do {                                                               \
        if (patch.y + (i) < rows)                                      \
            STORE(T, PATCH_ROW(name, patch, i), cols - patch.x, v);    \
    } while (0)
