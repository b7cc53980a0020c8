// Every matrix product and dense convolution, as a product of pixels by terms and terms by outputs.
//
// A term is one channel at one tap. `pack` lays the weights out as a zero-padded matrix; the inputs are
// gathered tile by tile. A tile's columns run along the last axis of dst: outputs or pixels.
#include "product.h"

#if KV_CPU
#define ROW_VECTORS 1
#define COL_VECTORS 1
#define DEPTH 16
#else
#ifndef DEPTH
#define ROW_VECTORS 2
#define COL_VECTORS 2
#define DEPTH 8
#endif
#endif
#define ROWS (ROW_VECTORS * LANES)
#define CHUNKS (DEPTH / LANES)
#define MAX_LOADS 4
// Staggers the lines of a tile across the banks of local memory.
#ifndef SKEW
#define SKEW 1
#endif

#if CHANNELS_LAST
#define PIXELS(rows, cols) (rows)
#define OUTPUTS(rows, cols) (cols)
#else
#define PIXELS(rows, cols) (cols)
#define OUTPUTS(rows, cols) (rows)
#endif

// A plane is one group, and one item of the batch if each has weights of its own.
// `pixels` is per plane; the others are rounded up to whole chunks, steps and tiles.
typedef struct { long pixels, rows, cols; int planes, channels, terms, outputs, parts, part_terms; } Tiling;

typedef struct { long item; uint y, x; } Pixel;

INLINE Pixel pixel_at(Product p, ulong index)
{
    const ulong line = index / p.x.count, item = line / p.y.count;
    return (Pixel){item, line - item * p.y.count, index - line * p.x.count};
}

// The first pixel and the first output of a plane.
#define PLANE_PIXEL(plane) ((plane) / p.groups * t.pixels)
#define PLANE_OUTPUT(plane) ((plane) % p.groups * p.outputs)

kernel void pack(Product p, Tiling t, INPUT(ELEMENT, weights), global sumv *packed)
{
    // Neighbours take 4 vectors of a few terms that are adjacent in `weights`, to read and write whole lines.
    const ulong id = get_global_id(0), strip = id / 4 / t.terms;
    const int strips = t.outputs / (4 * LANES), plane = strip / strips;
    if (plane >= t.planes)
        return;
    const int term = id / 4 % t.terms, output = (strip % strips * 4 + id % 4) * LANES, taps = p.y.taps * p.x.taps;
    const bool used = term < taps * t.channels;
    const int tap = CHANNELS_LAST ? term / t.channels : term % taps;
    const int channel = CHANNELS_LAST ? term % t.channels : term / taps;
    const int i = p.y.first_tap + tap / p.x.taps * p.y.tap_step, j = p.x.first_tap + tap % p.x.taps * p.x.tap_step;
    global const ELEMENT *at = ROW(weights, plane / p.groups * p.weights_per_item.rows) + channel * STEP(weights, channel) +
        (PLANE_OUTPUT(plane) + output) * STEP(weights, item) + i * STEP(weights, y) + j * STEP(weights, x);
    const int count = used && channel < p.channels ? min(p.outputs - output, LANES) : 0;
    element_lanes stored = {(VECTOR(ELEMENT))0};
    EACH_LANE(lane, count) stored.lane[lane] = at[lane * STEP(weights, item)];
    const long line = (long)plane * t.terms + (used ? tap * t.channels + channel : term);
    packed[(line * t.outputs + output) / LANES] = count > 0 ? WIDEN(weights, stored.vector) : (sumv)0;
}

// Where in dst the vector that starts at a pixel of a plane lies, but for its output channel.
#define PLACES (CHANNELS_LAST ? 1 : LANES)
typedef struct { long index[PLACES]; bool adjacent; } Place;

INLINE Place place_of(Product p, Tiling t, long dst_offset, long dst_pitch, int plane, long pixel)
{
    Place place;
    EACH_LANE(lane, PLACES) {
        const Pixel at = pixel_at(p, PLANE_PIXEL(plane) + pixel + lane);
        place.index[lane] = dst_index(p, dst_offset, dst_pitch, at.item, at.y, at.x);
    }
    place.adjacent = place.index[PLACES - 1] - place.index[0] == PLACES - 1;
    return place;
}

// Finishes and stores a vector of sums.
INLINE void put(sumv sum, Place place, int plane, long pixel, int output, Product p, Tiling t, RESULT_PARAMETERS)
{
    if (pixel >= t.pixels || output >= p.outputs)
        return;
    const int count = min(CHANNELS_LAST ? p.outputs - output : t.pixels - pixel, (long)LANES);
    output += PLANE_OUTPUT(plane);
    const sum_lanes result = {finished(sum, PLANE_PIXEL(plane) + pixel, output, count, p, RESULT)};
    const long start = output * STEP(dst, channel);
    if (place.adjacent)
        store_result(result.vector, start + place.index[0], count, RESULT);
    else
        EACH_LANE(lane, min(count, PLACES)) store_result((sumv)result.lane[lane], start + place.index[lane], 1, RESULT);
}

#define PARTIAL(part, plane, row, col) partial[((((long)(part) * t.planes + (plane)) * t.rows + (row)) * t.cols + (col)) / LANES]

// A sum that is split into parts, to occupy the whole device, is added up here in a fixed order.
kernel void add_parts(Product p, Tiling t, global const sumv *partial, RESULT_PARAMETERS)
{
    const long first = get_global_id(0) * LANES, line = first / t.cols;
    const long col = first % t.cols, row = line % t.rows, plane = line / t.rows;
    if (plane >= t.planes)
        return;
    sumv sum = 0;
    for (int part = 0; part < t.parts; part++)
        sum += PARTIAL(part, plane, row, col);
    const Place place = place_of(p, t, dst_offset, dst_pitch, plane, PIXELS(row, col));
    put(sum, place, plane, PIXELS(row, col), OUTPUTS(row, col), p, t, RESULT);
}

// The channels of a pixel at a tap, or 0 if that is padding.
INLINE global const ELEMENT *input_at(Product p, INPUT(ELEMENT, src), Pixel at, uint i, uint j)
{
    const uint y = POSITION(y, at.y, i), x = POSITION(x, at.x, j);
    const bool inside = i < p.y.taps && y < p.y.length && x < p.x.length;
    return inside ? ROW(src, 0) + at.item * STEP(src, item) + y * STEP(src, y) + x * STEP(src, x) : 0;
}

INLINE sumv load_channels(Product p, global const ELEMENT *at, long step, int channel)
{
    if (!at)
        return 0;
#if CHANNELS_LAST
    return WIDEN(src, LOAD(ELEMENT, at + channel, p.channels - channel));
#else
    element_lanes stored = {(VECTOR(ELEMENT))0};
    EACH_LANE(lane, min(p.channels - channel, LANES)) stored.lane[lane] = at[(channel + lane) * step];
    return WIDEN(src, stored.vector);
#endif
}

#if !INTEGER
INLINE bool meets_padding(Product p, Pixel at)
{
    return max(POSITION(y, at.y, 0), POSITION(y, at.y, p.y.taps - 1)) >= p.y.length ||
           max(POSITION(x, at.x, 0), POSITION(x, at.x, p.x.taps - 1)) >= p.x.length;
}

// Padding is left out, which multiplying by zero does only for finite weights. This is the sum without it.
INLINE float sum_inside(Product p, Tiling t, INPUT(ELEMENT, src), Pixel at, global const float *weights, int first, int last)
{
    float sum = 0;
    for (int tap = first / t.channels; tap * t.channels < last; tap++) {
        global const ELEMENT *inputs = input_at(p, src, src_offset, src_pitch, at, tap / p.x.taps, tap % p.x.taps);
        const int start = tap * t.channels, end = inputs ? min(last - start, p.channels) : 0;
        for (int channel = max(first - start, 0); channel < end; channel++) {
            const floatv x = WIDEN(src, (VECTOR(ELEMENT))inputs[channel * STEP(src, channel)]);
            sum = fma(FIRST_LANE(x), weights[(long)(start + channel) * t.outputs], sum);
        }
    }
    return sum;
}
#endif

#define MULTIPLY_PARAMETERS \
    Product p, Tiling t, INPUT(ELEMENT, src), global const sumv *packed, global sumv *partial, RESULT_PARAMETERS

// A group of `across` by `down` work-items takes one part of the sums of one tile. While it multiplies DEPTH
// terms out of one half of local memory, it fetches the next for the other half.
INLINE void multiply(int across, int down, local sumv *row_tiles, local sumv *col_tiles, MULTIPLY_PARAMETERS)
{
    const int items = across * down, id = get_local_id(0);
    const int tile_rows = down * ROWS, tile_cols = across * COL_VECTORS * LANES;
    const int row_line = tile_rows / LANES + SKEW, col_line = tile_cols / LANES + SKEW;
    const int tile_pixels = PIXELS(tile_rows, tile_cols), tile_outputs = OUTPUTS(tile_rows, tile_cols);

    const uint output_tiles = OUTPUTS(t.rows, t.cols) / tile_outputs, pixel_tiles = PIXELS(t.rows, t.cols) / tile_pixels;
    const uint group = get_group_id(0), strip = group / output_tiles, slab = strip / pixel_tiles;
    const int plane = slab % t.planes, part = slab / t.planes, first_output = group % output_tiles * tile_outputs;
    const long first_pixel = (long)(strip % pixel_tiles) * tile_pixels;
    const int first_term = part * t.part_terms, last_term = min(first_term + t.part_terms, t.terms);
    src_offset += plane % p.groups * p.channels * STEP(src, channel);
    packed += (long)plane * t.terms * t.outputs / LANES;

    // A work-item fetches the same chunk of terms for each of its pixels, and walks through the taps with it.
    const int pixels_at_once = items / CHUNKS, vectors = tile_outputs / LANES;
    const int chunk = CHANNELS_LAST ? id % CHUNKS : id / pixels_at_once;
    const int own_pixel = CHANNELS_LAST ? id / CHUNKS : id % pixels_at_once;
#define EACH_INPUT(n) UNROLL_ON_GPU for (int n = 0; n < MAX_LOADS; n++) if (n * pixels_at_once < tile_pixels)
#define EACH_WEIGHT(n) UNROLL_ON_GPU for (int n = 0; n < MAX_LOADS; n++) if (n * items < DEPTH * vectors)
    const int tap = (first_term + chunk * LANES) / t.channels;
    int channel = (first_term + chunk * LANES) % t.channels;
    uint i = tap / p.x.taps, j = tap % p.x.taps;
    Pixel pixels[MAX_LOADS];
    global const ELEMENT *inputs[MAX_LOADS];
    EACH_INPUT(n) {
        pixels[n] = pixel_at(p, PLANE_PIXEL(plane) + min(first_pixel + own_pixel + n * pixels_at_once, t.pixels - 1));
        inputs[n] = input_at(p, src, src_offset, src_pitch, pixels[n], i, j);
    }
    const long weights_line = t.outputs / LANES;
    global const sumv *weights = packed + (first_term + id / vectors) * weights_line + first_output / LANES + id % vectors;

#if KV_CPU || defined(PLAIN_ORDER)
    const int x = id % across, y = id / across;
#else
    // In each 8 by 4 block, neighbours share a row and next neighbours a column, and so their reads.
    const int block = id / 32, x = block % (across / 8) * 8 + (id & 1) + (id >> 1 & 6);
    const int y = block / (across / 8) * 4 + (id >> 1 & 1) + (id >> 3 & 2);
#endif
    sumv sums[ROWS][COL_VECTORS];
#define EACH_SUM(unroll, r, c) unroll for (int r = 0; r < ROWS; r++) unroll for (int c = 0; c < COL_VECTORS; c++)
    EACH_SUM(UNROLL, r, c) sums[r][c] = 0;

    for (int term = first_term, side = 0; term <= last_term; term += DEPTH, side ^= 1) {
        sum_lanes next_inputs[MAX_LOADS];
        sumv next_weights[MAX_LOADS];
        if (term < last_term) {
            EACH_INPUT(n) next_inputs[n].vector = load_channels(p, inputs[n], STEP(src, channel), channel);
            EACH_WEIGHT(n) next_weights[n] = weights[n * items / vectors * weights_line];
            weights += DEPTH * weights_line;
            for (channel += DEPTH; channel >= t.channels; channel -= t.channels) {
                if (++j == p.x.taps)
                    j = 0, i++;
                EACH_INPUT(n) inputs[n] = input_at(p, src, src_offset, src_pitch, pixels[n], i, j);
            }
        }
        if (term > first_term) {
            local const sumv *rows = row_tiles + (side ^ 1) * DEPTH * row_line + y;
            local const sumv *cols = col_tiles + (side ^ 1) * DEPTH * col_line + x;
            UNROLL_ON_GPU for (int k = 0; k < DEPTH; k++) {
                sum_lanes left[ROW_VECTORS];
                sumv right[COL_VECTORS];
                UNROLL for (int r = 0; r < ROW_VECTORS; r++) left[r].vector = rows[k * row_line + r * down];
                UNROLL for (int c = 0; c < COL_VECTORS; c++) right[c] = cols[k * col_line + c * across];
                EACH_SUM(UNROLL, r, c) sums[r][c] = MULTIPLY_ADD(left[r / LANES].lane[r % LANES], right[c], sums[r][c]);
            }
        }
        if (term < last_term) {
            const int pixel_line = PIXELS(row_line, col_line), output_line = OUTPUTS(row_line, col_line);
            local SUM *pixel_tile = (local SUM *)(PIXELS(row_tiles, col_tiles) + (side * DEPTH + chunk * LANES) * pixel_line);
            local sumv *output_tile = OUTPUTS(row_tiles, col_tiles) + (side * DEPTH + id / vectors) * output_line;
            EACH_INPUT(n) EACH_LANE(lane, LANES)
                pixel_tile[lane * pixel_line * LANES + own_pixel + n * pixels_at_once] = next_inputs[n].lane[lane];
            EACH_WEIGHT(n) output_tile[n * items / vectors * output_line + id % vectors] = next_weights[n];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // The sums leave their registers here, so that one copy of what follows serves them all.
    sum_lanes results[ROWS * COL_VECTORS];
    EACH_SUM(UNROLL, r, c) results[r * COL_VECTORS + c].vector = sums[r][c];
#define ROW_OF(r) (((r) / LANES * down + y) * LANES + (r) % LANES)
#define COL_OF(c) (((c) * across + x) * LANES)
    ROLLED for (int m = 0; m < PIXELS(ROWS, COL_VECTORS); m++) {
        const long pixel = first_pixel + PIXELS(ROW_OF(m), COL_OF(m));
        const Place place = place_of(p, t, dst_offset, dst_pitch, plane, pixel);
        ROLLED for (int n = 0; n < OUTPUTS(ROWS, COL_VECTORS); n++) {
            const int output = first_output + OUTPUTS(ROW_OF(n), COL_OF(n));
            sum_lanes *sum = &results[PIXELS(m, n) * COL_VECTORS + OUTPUTS(m, n)];
#if !INTEGER
            if (p.padded && any(isnan(sum->vector)))
                ROLLED for (int lane = 0; lane < LANES; lane++) {
                    const Pixel at = pixel_at(p, PLANE_PIXEL(plane) + min(pixel + PIXELS(0, lane), t.pixels - 1));
                    global const float *column = (global const float *)packed + output + OUTPUTS(0, lane);
                    if (isnan(sum->lane[lane]) && meets_padding(p, at))
                        sum->lane[lane] = sum_inside(p, t, src, src_offset, src_pitch, at, column, first_term, last_term);
                }
#endif
            if (partial)
                PARTIAL(part, plane, PIXELS(pixel, output), OUTPUTS(pixel, output)) = sum->vector;
            else
                put(sum->vector, place, plane, pixel, output, p, t, RESULT);
        }
    }
}

#define DEFINE_MULTIPLY(across, down)                                                                     \
    kernel __attribute__((reqd_work_group_size(across * down, 1, 1)))                                     \
    void multiply_##across##x##down(MULTIPLY_PARAMETERS)                                                  \
    {                                                                                                     \
        local sumv rows[2 * DEPTH * (down * ROW_VECTORS + SKEW)], cols[2 * DEPTH * (across * COL_VECTORS + SKEW)]; \
        multiply(across, down, rows, cols, p, t, src, src_offset, src_pitch, packed, partial, RESULT);    \
    }

#if KV_CPU
DEFINE_MULTIPLY(4, 4)
#else
DEFINE_MULTIPLY(16, 16)
DEFINE_MULTIPLY(16, 8)
DEFINE_MULTIPLY(8, 16)
DEFINE_MULTIPLY(8, 8)
#endif
