// Every matrix product and dense convolution, tile by tile through local memory.
#include "dots.h"
#include "terms.h"

#define DEPTH 16
#define CHUNKS (DEPTH / LANES)
#define MAX_SIDE (KV_CPU ? 1 : 2)
#define MAX_LOADS 4
// The extra vector staggers the lines of a tile across the banks of local memory.
#define LINE(items, side) ((items) * (side) + 1)

// LANES channels from `channel` on, of which those past the last are of no account. There is no branch on a GPU,
// which would wait for the load where the paths join.
INLINE VECTOR(ELEMENT) load_channels(Product p, global const ELEMENT *at, long step, int channel, bool whole)
{
#if CHANNELS_LAST
    if (KV_CPU)
        return LOAD(ELEMENT, at + channel, p.channels - channel);
    if (whole)
        return LOAD_ALIGNED(ELEMENT, at + channel);
#endif
    element_lanes stored;
    EACH_LANE(lane, LANES) stored.lane[lane] = at[min(channel + lane, p.channels - 1) * (CHANNELS_LAST ? 1 : step)];
    return stored.vector;
}

#define MULTIPLY_PARAMETERS \
    DESCRIPTION, INPUT(ELEMENT, src), INPUT(SUM, packed), global sumv *partial, RESULT_PARAMETERS

// A group of `across` by `down` work-items, each with a square of `side` vectors, takes one part of the sums of a
// tile. While it multiplies DEPTH terms out of one half of local memory, it fetches the next for the other half.
// `whole` promises that the channels of each pixel are whole, aligned vectors.
INLINE void multiply(int across, int down, int side, bool whole, local sumv *row_tiles, local sumv *col_tiles,
                     MULTIPLY_PARAMETERS)
{
    enter_phase(&p, &t, phases);
    const int items = across * down, id = get_local_id(0);
    const int row_line = LINE(down, side), col_line = LINE(across, side);
    const int tile_pixels = PIXELS(down, across) * side * LANES, tile_outputs = OUTPUTS(down, across) * side * LANES;

    const uint output_tiles = t.outputs / tile_outputs, pixel_tiles = PIXELS(t.rows, t.cols) / tile_pixels;
    const uint group = get_group_id(0), strip = group / output_tiles, slab = strip / pixel_tiles;
    const int plane = slab % t.planes, part = slab / t.planes, first_output = group % output_tiles * tile_outputs;
    const long first_pixel = (long)(strip % pixel_tiles) * tile_pixels;
    const int terms = (p.y.taps * p.x.taps * t.channels + DEPTH - 1) / DEPTH * DEPTH;
    const int first_term = part * t.part_terms, last_term = min(first_term + t.part_terms, terms);
    src += src_offset + plane % p.groups * p.channels * STEP(src, channel);
    packed = ROW(packed, (PHASE * t.planes + plane) * t.terms);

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
    long inputs[MAX_LOADS];
    EACH_INPUT(n) {
        pixels[n] = pixel_at(p, PLANE_PIXEL(plane) + min(first_pixel + own_pixel + n * pixels_at_once, t.pixels - 1));
        inputs[n] = input_at(p, src_pitch, pixels[n], i, j);
    }
    global const SUM *weights = packed + (first_term + id / vectors) * packed_pitch;
    weights += first_output + id % vectors * LANES;

#if KV_CPU
    const int x = id % across, y = id / across;
#else
    // In each 8 by 4 block, neighbours share a row and next neighbours a column, and so their reads.
    const int block = id / 32, x = block % (across / 8) * 8 + (id & 1) + (id >> 1 & 6);
    const int y = block / (across / 8) * 4 + (id >> 1 & 1) + (id >> 3 & 2);
#endif
    sumv sums[MAX_SIDE * LANES][MAX_SIDE];
#define EACH_VECTOR(v) UNROLL for (int v = 0; v < MAX_SIDE; v++) if (v < side)
#define EACH_SUM(r, c) UNROLL for (int r = 0; r < MAX_SIDE * LANES; r++) if (r < side * LANES) EACH_VECTOR(c)
    EACH_SUM(r, c) sums[r][c] = 0;

    for (int term = first_term, filling = 0; term <= last_term; term += DEPTH, filling ^= DEPTH) {
        VECTOR(ELEMENT) next_inputs[MAX_LOADS];
        sumv next_weights[MAX_LOADS];
        if (term < last_term) {
            EACH_INPUT(n)
                next_inputs[n] = load_channels(p, src + max(inputs[n], 0L), STEP(src, channel), channel, whole);
            EACH_WEIGHT(n) next_weights[n] = LOAD_ALIGNED(SUM, weights + n * items / vectors * packed_pitch);
            weights += DEPTH * packed_pitch;
        }
        if (term > first_term) {
            local const sumv *rows = row_tiles + (filling ^ DEPTH) * row_line + y;
            local const sumv *cols = col_tiles + (filling ^ DEPTH) * col_line + x;
            UNROLL_ON_GPU for (int k = 0; k < DEPTH; k++) {
                sum_lanes left[MAX_SIDE];
                sumv right[MAX_SIDE];
                EACH_VECTOR(r) left[r].vector = rows[k * row_line + r * down];
                EACH_VECTOR(c) right[c] = cols[k * col_line + c * across];
                EACH_SUM(r, c) sums[r][c] = MULTIPLY_ADD(left[r / LANES].lane[r % LANES], right[c], sums[r][c]);
            }
        }
        if (term < last_term) {
            const int pixel_line = PIXELS(row_line, col_line), output_line = OUTPUTS(row_line, col_line);
            local SUM *pixel_tile =
                (local SUM *)(PIXELS(row_tiles, col_tiles) + (filling + chunk * LANES) * pixel_line);
            local sumv *output_tile = OUTPUTS(row_tiles, col_tiles) + (filling + id / vectors) * output_line;
            EACH_INPUT(n) {
                const sum_lanes values = {WIDEN(src, next_inputs[n])};
                EACH_LANE(lane, LANES) {
                    const bool counts = inputs[n] >= 0 && (whole || channel + lane < p.channels);
                    const int at = lane * pixel_line * LANES + own_pixel + n * pixels_at_once;
                    pixel_tile[at] = counts ? values.lane[lane] : 0;
                }
            }
            EACH_WEIGHT(n) output_tile[n * items / vectors * output_line + id % vectors] = next_weights[n];
            channel += DEPTH;
            if (channel >= t.channels) {
                for (; channel >= t.channels; channel -= t.channels)
                    if (++j == p.x.taps)
                        j = 0, i++;
                EACH_INPUT(n) inputs[n] = input_at(p, src_pitch, pixels[n], i, j);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

#define ROW_OF(r) (((r) / LANES * down + y) * LANES + (r) % LANES)
#define COL_OF(c) (((c) * across + x) * LANES)
#define PIXEL_OF(m) (first_pixel + PIXELS(ROW_OF(m), COL_OF(m)))
#define OUTPUT_OF(n) (first_output + OUTPUTS(ROW_OF(n), COL_OF(n)))
#if !KV_CPU && !INTEGER
    // Most tiles need few of the checks below, and so can be stored straight from their registers.
    sumv total = 0;
    EACH_SUM(r, c) total += sums[r][c];
    const bool inside = first_pixel + tile_pixels <= t.pixels && first_output + tile_outputs <= p.outputs;
    if (inside && !partial && is_plain(f, addend_rows) && !any(isnan(total))) {
        UNROLL for (int m = 0; m < PIXELS(MAX_SIDE * LANES, MAX_SIDE); m++) if (m < side * PIXELS(LANES, 1)) {
            const Place place = place_of(p, dst_offset, dst_pitch, PLANE_PIXEL(plane) + PIXEL_OF(m));
            UNROLL for (int n = 0; n < OUTPUTS(MAX_SIDE * LANES, MAX_SIDE); n++) if (n < side * OUTPUTS(LANES, 1))
                put(sums[PIXELS(m, n)][OUTPUTS(m, n)], LANES, place, 0, PLANE_OUTPUT(plane) + OUTPUT_OF(n),
                    p, PLAIN_RESULT);
        }
        return;
    }
#endif
    // The sums leave their registers here, so that one copy of what follows serves them all.
    sum_lanes results[MAX_SIDE * LANES][MAX_SIDE];
    EACH_SUM(r, c) results[r][c].vector = sums[r][c];
    ROLLED for (int m = 0; m < side * PIXELS(LANES, 1); m++) {
        const long pixel = PIXEL_OF(m);
        const Place place = place_of(p, dst_offset, dst_pitch, PLANE_PIXEL(plane) + pixel);
        ROLLED for (int n = 0; n < side * OUTPUTS(LANES, 1); n++) {
            const int output = OUTPUT_OF(n);
            sum_lanes *sum = &results[PIXELS(m, n)][OUTPUTS(m, n)];
#if !INTEGER
            if (p.padded && any(isnan(sum->vector)))
                ROLLED for (int lane = 0; lane < LANES; lane++) {
                    const Pixel at = pixel_at(p, PLANE_PIXEL(plane) + min(pixel + PIXELS(0, lane), t.pixels - 1));
                    global const float *column = packed + output + OUTPUTS(0, lane);
                    if (isnan(sum->lane[lane]) && meets_padding(p, at))
                        sum->lane[lane] = sum_inside(p, t, src, src_pitch, at, column, first_term, last_term);
                }
#endif
            if (partial)
                PARTIAL(part, plane, PIXELS(pixel, output), OUTPUTS(pixel, output)) = sum->vector;
            else
                put_inside(sum->vector, place, plane, pixel, output, p, t, RESULT);
        }
    }
}

// The tile is `pixels` by `outputs`.
#define DEFINE_MULTIPLY(pixels, outputs, side, whole, suffix) \
    DEFINE_KERNEL(multiply_##pixels##x##outputs##suffix, PIXELS(outputs, pixels) / (side * LANES), \
                  PIXELS(pixels, outputs) / (side * LANES), side, whole)
#define DEFINE_KERNEL(name, across, down, side, whole) \
    kernel __attribute__((reqd_work_group_size((across) * (down), 1, 1))) void name(MULTIPLY_PARAMETERS) \
    { \
        local sumv rows[2 * DEPTH * LINE(down, side)], cols[2 * DEPTH * LINE(across, side)]; \
        multiply(across, down, side, whole, rows, cols, p, t, phases, src, src_offset, src_pitch, \
                 packed, packed_offset, packed_pitch, partial, RESULT); \
    }

#if KV_CPU
DEFINE_MULTIPLY(64, 64, 1, false, )
#else
DEFINE_MULTIPLY(64, 128, 2, false, )
DEFINE_MULTIPLY(128, 64, 2, false, )
DEFINE_MULTIPLY(32, 64, 1, false, )
#if CHANNELS_LAST
DEFINE_MULTIPLY(64, 128, 2, true, _whole)
DEFINE_MULTIPLY(128, 64, 2, true, _whole)
DEFINE_MULTIPLY(32, 64, 1, true, _whole)
#endif
#endif
