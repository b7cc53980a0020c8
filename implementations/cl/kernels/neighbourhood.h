// The skeleton of kernels that read the pixels around each pixel. neighbourhood.py plans their launches.
//
// A work-group first copies its tile of the image, with the border already applied, to local memory.
// Work-items then take patches of it, LANES wide and PATCH_ROWS high, and never meet an edge.
//
//     kernel void rightwards(IMAGE(src), OUTPUT(uchar, dst))
//     {
//         FOR_EACH_PATCH(patch, src)
//             FOR_EACH_ROW(i)
//                 PUT_ROW(uchar, dst, patch, i, neighbours(patch, i, -1));
//     }
//
// Build options give PIXEL, REACH_Y, REACH_X (at most 16 bytes), TILE_ROWS, and each form's sizes.
#include "tensor.h"

#if KV_CPU
#define TILE_COLS CPU_TILE_COLS
#define PATCH_ROWS CPU_PATCH_ROWS
#define MARGIN (64 / (int)sizeof(PIXEL))
#else
#define TILE_COLS GPU_TILE_COLS
#define PATCH_ROWS GPU_PATCH_ROWS
#define MARGIN (16 / (int)sizeof(PIXEL))
#endif
#define TILE_PITCH (TILE_COLS + 2 * MARGIN)

typedef VECTOR(PIXEL) pixelv;

// One image of a stack. Any border that is not constant replicates.
typedef struct {
    global const PIXEL *pixels;
    long pitch;
    int rows, cols, border_is_constant;
    PIXEL border_value;
} Image;

#define IMAGE(name) INPUT(PIXEL, name), int rows, int cols, int border_is_constant, PIXEL border_value
#define IMAGE_AT(name, index) \
    ((Image){ROW(name, (long)(index) * rows), name##_pitch, rows, cols, border_is_constant, border_value})

// P[y, x]: the image extended past its edges.
INLINE PIXEL extended_pixel(Image image, int y, int x)
{
    const int row = CLAMP(y, 0, image.rows - 1), col = CLAMP(x, 0, image.cols - 1);
    const bool outside = row != y || col != x;
    return outside && image.border_is_constant ? image.border_value : image.pixels[row * image.pitch + col];
}

// `pixels` is the first pixel of a tile or patch, and (y, x) its place in the image.
typedef struct {
    local PIXEL *pixels;
    int y, x;
} Patch;

#if KV_CPU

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
        _Pragma("nounroll") for (int left = -REACH_X; left < first; left++)
            line[left] = extended_pixel(image, y, tile.x + left);
        _Pragma("nounroll") for (; j < width + REACH_X; j++)
            line[j] = extended_pixel(image, y, tile.x + j);
    }
}

// P[y + dy, x + dx] for each x of the patch.
INLINE pixelv neighbours(Patch patch, int dy, int dx)
{
    return *(local const BLOCK(PIXEL) *)(patch.pixels + dy * TILE_PITCH + dx);
}

#else

// The work-items share out pieces of 16 bytes.
#define ROW_PIECES (TILE_PITCH / MARGIN)
#define TILE_PIECES ((TILE_ROWS + 2 * REACH_Y) * ROW_PIECES)
#define LOADS_IN_FLIGHT ((TILE_PIECES + 127) / 128)

// Where no edge is near and rows are aligned, a work-item issues all its loads before it waits for one.
INLINE void copy_tile(local uint4 *target, global const uint4 *source, long pitch, uint item, uint items)
{
    for (uint first = item; first < TILE_PIECES; first += LOADS_IN_FLIGHT * items) {
        uint4 held[LOADS_IN_FLIGHT];
        UNROLL for (uint k = 0, piece = first; k < LOADS_IN_FLIGHT; k++, piece += items)
            if (piece < TILE_PIECES)
                held[k] = source[piece / ROW_PIECES * pitch + piece % ROW_PIECES];
        UNROLL for (uint k = 0, piece = first; k < LOADS_IN_FLIGHT; k++, piece += items)
            if (piece < TILE_PIECES)
                target[piece] = held[k];
    }
}

#define PIECE_Y(piece) ((int)((piece) / ROW_PIECES) - REACH_Y)
#define PIECE_X(piece) ((int)((piece) % ROW_PIECES) * MARGIN - MARGIN)

// Where a piece can be copied from, or 0 if it has to be put together from pixels.
INLINE global const uchar *whole_piece(Patch tile, Image image, uint piece)
{
    const int y = tile.y + PIECE_Y(piece), x = tile.x + PIECE_X(piece), row = CLAMP(y, 0, image.rows - 1);
    const bool whole = (row == y || !image.border_is_constant) && x >= 0 && x <= image.cols - MARGIN;
    return whole ? (global const uchar *)(image.pixels + row * image.pitch + x) : 0;
}

INLINE void fill_tile(Patch tile, Image image, int height, int width)
{
    const uint items = get_local_size(0) * get_local_size(1);
    const uint item = get_local_id(1) * get_local_size(0) + get_local_id(0);
    const int top = tile.y - REACH_Y, left = tile.x - MARGIN;
    local uint4 *target = (local uint4 *)(tile.pixels - REACH_Y * TILE_PITCH - MARGIN);
    if (top >= 0 && left >= 0 && top + TILE_ROWS + 2 * REACH_Y <= image.rows && left + TILE_PITCH <= image.cols
        && IS_ALIGNED(image.pixels, 16) && image.pitch % MARGIN == 0) {
        copy_tile(target, (global const uint4 *)(image.pixels + top * image.pitch + left),
                  (ulong)image.pitch / MARGIN, item, items);
        return;
    }
    // Along the edges too, the whole pieces go first and together.
    const uint pieces = (height + 2 * REACH_Y) * ROW_PIECES;
    for (uint first = item; first < pieces; first += LOADS_IN_FLIGHT * items) {
        uint4 held[LOADS_IN_FLIGHT];
        bool copied[LOADS_IN_FLIGHT];
        UNROLL for (uint k = 0, piece = first; k < LOADS_IN_FLIGHT; k++, piece += items) {
            global const uchar *source = whole_piece(tile, image, piece);
            copied[k] = piece < pieces && source && IS_ALIGNED(source, 16);
            if (copied[k])
                held[k] = *(global const uint4 *)source;
        }
        UNROLL for (uint k = 0, piece = first; k < LOADS_IN_FLIGHT; k++, piece += items)
            if (copied[k])
                target[piece] = held[k];
    }
    _Pragma("nounroll") for (uint piece = item; piece < pieces; piece += items) {
        global const uchar *source = whole_piece(tile, image, piece);
        const int i = PIECE_Y(piece), j = PIECE_X(piece);
        if (!source)
            _Pragma("nounroll") for (int k = MAX(j, -REACH_X); k < MIN(j + MARGIN, width + REACH_X); k++)
                tile.pixels[i * TILE_PITCH + k] = extended_pixel(image, tile.y + i, tile.x + k);
        else if (!IS_ALIGNED(source, 16))
            target[piece] = keep_uint4(as_uint4(vload16(0, source)));
    }
}

// The four bytes that start `bytes` to the right of a row of the patch, from aligned words.
INLINE uint word_at(Patch patch, int dy, int bytes)
{
    local const uint *word = (local const uint *)(patch.pixels + dy * TILE_PITCH) + (bytes >> 2);
    const int shift = 8 * (bytes & 3);
#if KV_PTX
    return shift ? word[0] >> shift | word[1] << (32 - shift) : word[0];
#else
    return shift ? upsample(word[1], word[0]) >> shift : word[0];  // Oclgrind lacks the funnel shift.
#endif
}

// P[y + dy, x + dx] for each x of the patch.
INLINE pixelv neighbours(Patch patch, int dy, int dx)
{
    union { uint word[sizeof(pixelv) / 4]; BLOCK(PIXEL) block; } row;
    UNROLL for (int k = 0; k < sizeof(pixelv) / 4; k++)
        row.word[k] = word_at(patch, dy, dx * (int)sizeof(PIXEL) + 4 * k);
    return AS(PIXEL, row.block);
}

#endif

// Stands once, in the outermost scope of a kernel. Every work-item must reach it.
// A GPU's group is as wide as its tile, so only a CPU goes on to the right.
#define FOR_EACH_PATCH(patch, name)                                                                       \
    local PIXEL tile_memory[(TILE_ROWS + 2 * REACH_Y) * TILE_PITCH] __attribute__((aligned(64)));         \
    const Patch tile = {tile_memory + REACH_Y * TILE_PITCH + MARGIN, get_group_id(1) * TILE_ROWS,         \
                        get_group_id(0) * TILE_COLS};                                                     \
    const int tile_rows = MIN(rows - tile.y, TILE_ROWS), tile_cols = MIN(cols - tile.x, TILE_COLS);       \
    fill_tile(tile, IMAGE_AT(name, get_group_id(2)), tile_rows, tile_cols);                               \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                         \
    for (int top = get_local_id(1) * PATCH_ROWS; top < tile_rows; top += get_local_size(1) * PATCH_ROWS)  \
        for (int left = get_local_id(0) * LANES, more = 1; more && left < tile_cols;                      \
             left += LANES, more = KV_CPU)                                                                \
            for (Patch patch = {tile.pixels + top * TILE_PITCH + left, tile.y + top, tile.x + left},      \
                       *once = &patch; once; once = 0)

#define FOR_EACH_ROW(i) UNROLL for (int i = 0; i < PATCH_ROWS; i++)

// Row i of the patch in a tensor of the image's shape, and a store there that stops at the image's edges.
#define PATCH_ROW(name, patch, i) (ROW(name, (long)get_group_id(2) * rows + patch.y) + patch.x + (i) * name##_pitch)
#define PUT_ROW(T, name, patch, i, v)                                  \
    do {                                                               \
        if (patch.y + (i) < rows)                                      \
            STORE(T, PATCH_ROW(name, patch, i), cols - patch.x, v);    \
    } while (0)
