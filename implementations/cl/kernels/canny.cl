// Hysteresis is a union-find over the weak candidates, in which all strong ones are node 0. So its time does not
// grow with an edge's length, and the host need not look in between.
//
// `detect` settles within each tile all that it can. Weak edges that reach the tile's rim stay open: `connect`
// joins those across tiles, and `resolve` decides them.
#if !KV_CPU
#define SOURCE_LOOP UNROLL
#endif
#include "polar.h"
#include "sobel_strips.h"
#include "union_find.h"

#if SIZE == 7
#define SQUARE long
#define ROOT rounded_long_root
#else
#define SQUARE int
#define ROOT rounded_root
#endif
typedef VECTOR(KEY) keyv;

#define WEAK 1
#define STRONG 255

// Local arrays have a cell for each pixel of a tile and of the ring around it.
#define TILE_COLS (KV_CPU ? CPU_TILE_COLS : GPU_TILE_COLS)
#define PITCH ((TILE_COLS + 1) / LANES * LANES + LANES)
#define CELLS ((TILE_ROWS + 2) * PITCH)
#define CELL(row, col) (((row) - tile.y + 1) * PITCH + (col) - tile.x + 1)
#define CELL_Y(cell) (tile.y - 1 + (int)((uint)(cell) / PITCH))
#define CELL_X(cell) (tile.x - 1 + (int)((uint)(cell) % PITCH))
#define VECTOR_AT(T, cells) (*(local PASTE(T, _run) *)(cells))

#define SHARED_OUT(i, count) for (uint i = get_local_id(0); i < (count); i += get_local_size(0))
// Work-items take runs of so many rows, which start at (top, x), and cover the tile and `ring` cells around it.
#define FOR_EACH_RUN(top, x, run_rows, ring)                                                            \
    SHARED_OUT(run, CELLS / LANES / run_rows)                                                           \
        for (int x = tile.x - ring + run % (PITCH / LANES) * LANES,                                     \
                 top = tile.y - ring + run / (PITCH / LANES) * run_rows,                                \
                 once = x < tile.end_x + ring && top < tile.end_y + ring; once; once = 0)
#define GRADIENT_ROWS (KV_CPU ? TILE_ROWS + 2 : 8)
// With a bit for each pixel, a run of these fits an integer.
#if KV_CPU
#define STATE_ROWS 4
#define RUN_BITS ulong
#else
#define STATE_ROWS 8
#define RUN_BITS uint
#endif

typedef struct { int y, x, end_y, end_x; long number; } Tile;

INLINE Tile own_tile(int rows, int cols)
{
    const int y = get_group_id(1) * TILE_ROWS, x = get_group_id(0) * TILE_COLS;
    return (Tile){y, x, min(y + TILE_ROWS, rows), min(x + TILE_COLS, cols),
                  get_group_id(1) * get_num_groups(0) + get_group_id(0)};
}

INLINE bool is_within(Tile tile, int y, int x, int margin)
{
    return y >= tile.y + margin && x >= tile.x + margin && y < tile.end_y - margin && x < tile.end_x - margin;
}

// Four times the gradient's length, plus its direction in steps of 45 degrees.
INLINE keyv key_of(intv gx, intv gy)
{
    typedef VECTOR(SQUARE) squarev;
    const squarev u = CONVERT(SQUARE, MAX(gx, -gx)), v = CONVERT(SQUARE, MAX(gy, -gy));
    const squarev length = EUCLIDEAN ? ROOT(u * u + v * v) : u + v;
    // tan(22.5) is the root of 2 less 1, so the gradient is flat if (u + v)^2 < 2 u^2.
    const squarev balance = u * u - v * v, twice = 2 * u * v, diagonal = CONVERT(SQUARE, (gx ^ gy) >> 31 & 2) + 1;
    const squarev direction = twice < balance ? (squarev)0 : twice < -balance ? (squarev)2 : diagonal;
    return CONVERT(KEY, 4 * length + direction);
}

// Also clears the states.
INLINE void differentiate(local KEY *keys, local uchar *states, Tile tile, Extent extent, INPUT(uchar, src),
                          uchar outside)
{
    FOR_EACH_RUN(top, x, GRADIENT_ROWS, 1) {
        const int bottom = top + GRADIENT_ROWS;
        FOR_EACH_GRADIENT(y, gx, gy, src, outside) {
            VECTOR_AT(KEY, keys + CELL(y, x)) = key_of(gx, gy);
            VECTOR_AT(uchar, states + CELL(y, x)) = 0;
        }
        END_GRADIENTS
    }
}

// Where the ring lies outside the image, it gets the nearest key or 0.
INLINE void extend_key(local KEY *keys, Tile tile, Extent extent, int y, int x)
{
    const int row = clamp(y, 0, extent.rows - 1), col = clamp(x, 0, extent.cols - 1);
    if (row != y || col != x)
        keys[CELL(y, x)] = extent.replicates ? keys[CELL(row, col)] : 0;
}

// 0, WEAK or STRONG for the keys from `at` on.
INLINE keyv state_of(local KEY *at, KEY lower, KEY upper)
{
#define RIVALS(step) max(VECTOR_AT(KEY, at - (step)), VECTOR_AT(KEY, at + (step)))
    const keyv key = VECTOR_AT(KEY, at), length = key & (KEY)~3, none = 0;
#if LANES == 1
    const keyv rival = RIVALS(key & 3 ? PITCH + 2 - (key & 3) : 1);
#else
    const keyv upright = RIVALS(PITCH), flat = RIVALS(1), rising = RIVALS(PITCH - 1), falling = RIVALS(PITCH + 1);
    const keyv straight = (key & (KEY)2) != none ? upright : flat, slanted = (key & (KEY)2) != none ? rising : falling;
    const keyv rival = (key & (KEY)1) != none ? slanted : straight;
#endif
    return length > MAX(rival, lower) ? (length > upper ? (keyv)STRONG : (keyv)WEAK) : none;
}

// Joins a weak pixel to its strong neighbours and to the weak ones before it. `state` is an expression in dy and dx.
// Bits 0 to 3 of `links` are those weak neighbours, and bit 4 is any strong one.
#define JOIN_NEIGHBOURS(space, node, pitch, state)                                            \
    uint links = 0;                                                                           \
    UNROLL for (int k = 0; k < 9; k++) {                                                      \
        const int dy = k / 3 - 1, dx = k % 3 - 1;                                             \
        const uchar neighbour = state;                                                        \
        links |= neighbour == STRONG ? 1 << 4 : (k < 4 && neighbour == WEAK) << k;            \
    }                                                                                         \
    for (uint2 pair = 0; links || pair.x != pair.y; pair = splice_in_##space(parents, pair)) { \
        const int k = popcount(~links & (links - 1));                                         \
        if (pair.x == pair.y) {                                                               \
            pair = (uint2)(node, k == 4 ? 0 : node + (k == 3 ? -1 : k - 1 - pitch));          \
            links &= links - 1;                                                               \
        }                                                                                     \
    }

// Each tile lists the cells of its open pixels. Their nodes are their flat indices plus 1.
#define OPEN_PIXELS global ushort *open, global uint *open_counts, global uint *open_parents
#define OPEN(i) open[tile.number * TILE_ROWS * TILE_COLS + (i)]
#define PIXEL_OF(cell) ROW(dst, CELL_Y(cell))[CELL_X(cell)]
#define NODE(cell) (CELL_Y(cell) * cols + CELL_X(cell) + 1)

kernel void detect(int rows, int cols, OUTPUT(uchar, dst), OPEN_PIXELS, INPUT(uchar, src), int replicates,
                   uchar outside, KEY lower, KEY upper, int margin)
{
    // On a CPU, a vector that overhangs the image reads keys that were never written, and ignores them.
    local KEY keys[CELLS];
    local uchar states[CELLS];
    local uint parents[CELLS], reaches_rim[CELLS / 32], weak_count, open_count;
    local ushort weak[TILE_ROWS * TILE_COLS];
    const Tile tile = own_tile(rows, cols);
    const Extent extent = {rows, cols, replicates};

    if (get_local_id(0) == 0)
        weak_count = open_count = parents[0] = 0;
    if (get_global_id(0) + get_global_id(1) == 0)
        open_parents[0] = 0;
    SHARED_OUT(i, CELLS / 32) reaches_rim[i] = 0;
#define DIFFERENTIATE(reads) \
    differentiate(keys, states, tile, (Extent){rows, cols, replicates, reads}, src, src_offset, src_pitch, outside)
#if KV_CPU
    DIFFERENTIATE(ANYWHERE);
#else
    if (IS_INSIDE(tile.y - 1, tile.x - 1, SIZE / 2) && IS_INSIDE(tile.y + TILE_ROWS, tile.x + TILE_COLS, SIZE / 2))
        DIFFERENTIATE(INSIDE);
    else
        DIFFERENTIATE(NEAR_EDGES);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!IS_INSIDE(tile.y, tile.x, 1) || !IS_INSIDE(tile.end_y, tile.end_x, 0)) {
        SHARED_OUT(i, tile.end_x - tile.x + 2) {
            extend_key(keys, tile, extent, tile.y - 1, tile.x - 1 + i);
            extend_key(keys, tile, extent, tile.end_y, tile.x - 1 + i);
        }
        SHARED_OUT(i, tile.end_y - tile.y) {
            extend_key(keys, tile, extent, tile.y + i, tile.x - 1);
            extend_key(keys, tile, extent, tile.y + i, tile.end_x);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_EACH_RUN(top, x, STATE_ROWS, 0) {
        int_lanes columns;
        UNROLL for (int i = 0; i < LANES; i++) columns.lane[i] = x + i;
        const intv inside = (columns.vector >= margin & columns.vector < cols - margin) ? (intv)-1 : 0;
        const keyv allowed = CONVERT(KEY, inside), none = 0;
        RUN_BITS weak_ones = 0;
        UNROLL for (int i = 0, y = top; i < STATE_ROWS; i++, y++) if (y < tile.end_y) {
            const keyv found = state_of(keys + CELL(y, x), lower, upper) & allowed;
            const keyv state = y >= margin && y < rows - margin ? found : none;
            VECTOR_AT(uchar, states + CELL(y, x)) = CONVERT(uchar, state);
            PUT_STRIP_ROW(uchar, dst, y, CONVERT(uchar, state));
            weak_ones |= LANE_BITS(state == (KEY)WEAK) << i * LANES;
        }
        for (uint i = atomic_add(&weak_count, popcount(weak_ones)); weak_ones; weak_ones &= weak_ones - 1) {
            const uint bit = popcount(~weak_ones & (weak_ones - 1)), cell = CELL(top + bit / LANES, x + bit % LANES);
            parents[cell] = weak[i++] = cell;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    SHARED_OUT(i, weak_count) {
        const int cell = weak[i];
        JOIN_NEIGHBOURS(local, cell, PITCH, states[cell + dy * PITCH + dx])
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    SHARED_OUT(i, weak_count) {
        const uint cell = weak[i], root = flatten_in_local(parents, cell);
        if (!is_within(tile, CELL_Y(cell), CELL_X(cell), 1))
            atomic_or(reaches_rim + root / 32, 1u << root % 32);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    SHARED_OUT(i, weak_count) {
        const uint cell = weak[i], root = parents[cell];
        if (root && reaches_rim[root / 32] >> root % 32 & 1) {
            OPEN(atomic_inc(&open_count)) = cell;
            open_parents[NODE(cell)] = NODE(root);
        } else {
            PIXEL_OF(cell) = root ? 0 : STRONG;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        open_counts[tile.number] = open_count;
}

#define FOR_EACH_OPEN(cell)                     \
    const Tile tile = own_tile(rows, cols);     \
    SHARED_OUT(i, open_counts[tile.number])     \
        for (int cell = OPEN(i), once = 1; once; once = 0)

kernel void connect(int rows, int cols, INPUT(uchar, dst), OPEN_PIXELS)
{
    global uint *parents = open_parents;
    FOR_EACH_OPEN(cell) {
        const int y = CELL_Y(cell), x = CELL_X(cell);
#define IN_ANOTHER_TILE(row, col) (IS_INSIDE(row, col, 0) && !is_within(tile, row, col, 0))
        JOIN_NEIGHBOURS(global, NODE(cell), cols, IN_ANOTHER_TILE(y + dy, x + dx) ? ROW(dst, y + dy)[x + dx] : 0)
    }
}

kernel void resolve(int rows, int cols, OUTPUT(uchar, dst), OPEN_PIXELS)
{
    FOR_EACH_OPEN(cell) PIXEL_OF(cell) = flatten_in_global(open_parents, NODE(cell)) ? 0 : STRONG;
}
