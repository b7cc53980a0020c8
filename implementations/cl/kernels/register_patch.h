// The GPU form of neighbourhood.h: a work-item holds one patch and the pixels around it in registers, as words.
#include "image.h"

#define PATCH_ROWS GPU_PATCH_ROWS
#define HELD_ROWS (PATCH_ROWS + 2 * REACH_Y)
#define OWN_WORDS ((int)sizeof(pixelv) / 4)
#define SIDE_WORDS ((REACH_X * (int)sizeof(PIXEL) + 3) / 4)

// The last word of each row is 0. It is there for the bytes of `word_at` that lie out of reach.
typedef uint HeldRow[OWN_WORDS + 2 * SIDE_WORDS + 1];
typedef struct {
    HeldRow *held;
    int y, x;
} Patch;

typedef union { BLOCK(PIXEL) block; uint word[OWN_WORDS]; } Words;

#define EACH_HELD_ROW(i) UNROLL for (int i = 0; i < HELD_ROWS; i++)
#define EACH_WORD(k, first, count) UNROLL for (int k = first; k < first + count; k++)
#define RIGHT (SIDE_WORDS + OWN_WORDS)

// Holds the vector at `at`, and the words on each side for which the condition is true.
#define HOLD_ROW(space, row, at, has_left, has_right)                                             \
    {                                                                                             \
        const Words own = {*(space const BLOCK(PIXEL) *)(at)};                                    \
        EACH_WORD(k, 0, OWN_WORDS) row[SIDE_WORDS + k] = own.word[k];                             \
        EACH_WORD(k, 0, SIDE_WORDS) {                                                             \
            row[k] = has_left ? ((space const uint *)(at))[k - SIDE_WORDS] : 0;                   \
            row[RIGHT + k] = has_right ? ((space const uint *)(at))[OWN_WORDS + k] : 0;           \
        }                                                                                         \
    }

#define IN_WORD (4 / (int)sizeof(PIXEL))
typedef union { uint word; PIXEL lane[IN_WORD]; } WordLanes;

INLINE uint word_of(PIXEL pixel)
{
    WordLanes repeated;
    UNROLL for (int i = 0; i < IN_WORD; i++) repeated.lane[i] = pixel;
    return repeated.word;
}

// The word beside the image, if the nearest pixel is this lane of `edge`.
INLINE uint word_beside(Image image, uint edge, int lane)
{
    const WordLanes nearest = {edge};
    return word_of(image.border_is_constant ? image.border_value : nearest.lane[lane]);
}

// For rows of whole, aligned vectors. All loads are under way before the border is put in.
INLINE void hold_from_image(Patch patch, Image image)
{
    const bool has_left = patch.x > 0, has_right = patch.x + LANES < image.cols;
    const int top = patch.y - REACH_Y;
    EACH_HELD_ROW(i) {
        global const PIXEL *at = image.pixels + patch.x + (long)clamp(top + i, 0, image.rows - 1) * (int)image.pitch;
        HOLD_ROW(global, patch.held[i], at, has_left, has_right)
    }
    // Larger filters wait for their arithmetic.
    UNROLL for (int y = patch.y, i = 0; i < PATCH_ROWS; i++, y++) if (REACH_X <= 1 && REACH_Y <= 1)
        READ_AHEAD(image.pixels + patch.x + (long)y * (int)image.pitch, (long)(image.rows - 1 - y) * (int)image.pitch);
    if (!has_left)
        EACH_HELD_ROW(i) EACH_WORD(k, 0, SIDE_WORDS)
            patch.held[i][k] = word_beside(image, patch.held[i][SIDE_WORDS], 0);
    if (!has_right)
        EACH_HELD_ROW(i) EACH_WORD(k, RIGHT, SIDE_WORDS)
            patch.held[i][k] = word_beside(image, patch.held[i][RIGHT - 1], IN_WORD - 1);
    if (image.border_is_constant && (top < 0 || top + HELD_ROWS > image.rows))
        EACH_HELD_ROW(i) if ((uint)(top + i) >= image.rows)
            EACH_WORD(k, 0, RIGHT + SIDE_WORDS) patch.held[i][k] = word_of(image.border_value);
}

// Other rows go through local memory, so that a group reads each pixel singly only once.
#define TILE_VECTORS (GPU_GROUP_WIDTH + 2)
#define TILE_ROOM ((GPU_GROUP_HEIGHT * PATCH_ROWS + 2 * REACH_Y) * TILE_VECTORS)

INLINE void fill_tile(local BLOCK(PIXEL) *tile, Image image, int top, int left)
{
    const int height = get_local_size(1) * PATCH_ROWS + 2 * REACH_Y;
    ROLLED for (uint i = get_local_id(1) * GPU_GROUP_WIDTH + get_local_id(0); i < height * TILE_VECTORS;
                i += get_local_size(1) * GPU_GROUP_WIDTH) {
        const int y = top - REACH_Y + i / TILE_VECTORS, x = left - LANES + i % TILE_VECTORS * LANES;
        if ((uint)y < image.rows && x >= 0 && x <= image.cols - LANES) {
            tile[i] = LOAD_BLOCK(PIXEL, image.pixels + y * image.pitch + x, LANES);
        } else if (x < image.cols + 2 * LANES && y < image.rows + HELD_ROWS) {
            pixel_lanes extended;
            UNROLL for (int lane = 0; lane < LANES; lane++) extended.lane[lane] = extended_pixel(image, y, x + lane);
            tile[i] = PACK(PIXEL, extended.vector);
        }
    }
}

// Whether the work-item has a patch.
INLINE bool hold(Patch patch, Image image, local BLOCK(PIXEL) *tile)
{
    const int left = get_group_id(0) * GPU_GROUP_WIDTH * LANES;
    const bool inside = patch.y < image.rows && patch.x < image.cols;
    const bool whole = image.cols % LANES == 0 || left + (GPU_GROUP_WIDTH + 1) * LANES <= image.cols;
    const bool aligned = IS_ALIGNED(image.pixels, sizeof(pixelv)) && (int)image.pitch % LANES == 0;
    if (whole && aligned && image.pitch <= INT_MAX) {
        if (inside)
            hold_from_image(patch, image);
        return inside;
    }
    fill_tile(tile, image, get_group_id(1) * get_local_size(1) * PATCH_ROWS, left);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (inside)
        EACH_HELD_ROW(i)
            HOLD_ROW(local, patch.held[i],
                     tile + (get_local_id(1) * PATCH_ROWS + i) * TILE_VECTORS + get_local_id(0) + 1, true, true)
    return inside;
}

#define FOR_EACH_PATCH(patch, name)                                                         \
    local BLOCK(PIXEL) tile[TILE_ROOM];                                                     \
    HeldRow held[HELD_ROWS] = {{0}};                                                        \
    const Patch patch = {held, get_global_id(1) * PATCH_ROWS, get_global_id(0) * LANES};    \
    if (hold(patch, IMAGE_AT(name, get_group_id(2)), tile))

// The four bytes that start `bytes` to the right of a row of the patch. Both numbers must be constants.
INLINE uint word_at(Patch patch, int dy, int bytes)
{
    const uint *word = patch.held[dy + REACH_Y] + SIDE_WORDS + (bytes >> 2);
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
    Words row;
    EACH_WORD(k, 0, OWN_WORDS) row.word[k] = word_at(patch, dy, dx * (int)sizeof(PIXEL) + 4 * k);
    return AS(PIXEL, row.block);
}
