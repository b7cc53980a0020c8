// A product as pixels by terms, times terms by outputs. A term is one channel at one tap.
//
// `pack` lays the weights out as a zero-padded matrix; the inputs stay where they are. Sums are held in rows
// and columns, with the columns along the last axis of dst: outputs if CHANNELS_LAST, and otherwise pixels.
#include "product.h"

#if CHANNELS_LAST
#define PIXELS(rows, cols) (rows)
#define OUTPUTS(rows, cols) (cols)
#else
#define PIXELS(rows, cols) (cols)
#define OUTPUTS(rows, cols) (rows)
#endif

// A plane is one group, and one item of the batch if each has weights of its own. `pixels` is per plane; the
// other sizes are rounded up to whole vectors, steps and tiles. Each sum is split into `parts`.
typedef struct { long pixels, rows, cols; int planes, channels, terms, outputs, parts, part_terms; } Tiling;

// A transposed convolution is several products that differ only in this. The second dimension of a launch picks one.
typedef struct { Axis y, x; int padded; } Phase;
#define DESCRIPTION Product p, Tiling t, global const Phase *phases

#ifdef PHASED
#define PHASE get_global_id(1)
INLINE void enter_phase(Product *p, Tiling *t, global const Phase *phases)
{
    const Phase phase = phases[PHASE];
    t->pixels = t->pixels / p->y.outputs / p->x.outputs * phase.y.outputs * phase.x.outputs;
    p->y = phase.y, p->x = phase.x, p->padded = phase.padded;
}
#else
#define PHASE 0L
#define enter_phase(p, t, phases)
#endif

#define PLANE_PIXEL(plane) ((plane) / p.groups * t.pixels)
#define PLANE_OUTPUT(plane) ((plane) % p.groups * p.outputs)
#define PARTIAL(part, plane, row, col) \
    partial[((((PHASE * t.parts + (part)) * t.planes + (plane)) * t.rows + (row)) * t.cols + (col)) / LANES]

typedef struct { long item; uint y, x; } Pixel;

INLINE Pixel pixel_at(Product p, ulong index)
{
    const ulong line = index / p.x.outputs, item = line / p.y.outputs;
    return (Pixel){item, line - item * p.y.outputs, index - line * p.x.outputs};
}

// Where the channels of a pixel's input at a tap start, or -1 if that is padding.
INLINE long input_at(Product p, long src_pitch, Pixel at, uint i, uint j)
{
    const uint y = POSITION(y, at.y, i), x = POSITION(x, at.x, j);
    const bool inside = i < p.y.taps && y < p.y.length && x < p.x.length;
    return inside ? at.item * STEP(src, item) + y * STEP(src, y) + x * STEP(src, x) : -1;
}

kernel void pack(DESCRIPTION, INPUT(ELEMENT, weights), global sumv *packed)
{
    enter_phase(&p, &t, phases);
    // Neighbours take 4 vectors of a few terms that are adjacent in `weights`, to read and write whole lines.
    const ulong id = get_global_id(0), strip = id / 4 / t.terms;
    const int strips = t.outputs / (4 * LANES), plane = strip / strips;
    if (plane >= t.planes)
        return;
    const int term = id / 4 % t.terms, output = (strip % strips * 4 + id % 4) * LANES;
    const int taps = p.y.taps * p.x.taps;
    const bool used = term < taps * t.channels;
    const int tap = CHANNELS_LAST ? term / t.channels : term % taps;
    const int channel = CHANNELS_LAST ? term % t.channels : term / taps;
    const int i = p.y.first_tap + tap / p.x.taps * p.y.tap_step, j = p.x.first_tap + tap % p.x.taps * p.x.tap_step;
    global const ELEMENT *at = ROW(weights, plane / p.groups * p.weights_per_item.rows);
    at += (PLANE_OUTPUT(plane) + output) * STEP(weights, item) + channel * STEP(weights, channel);
    at += i * STEP(weights, y) + j * STEP(weights, x);
    const int count = used && channel < p.channels ? min(p.outputs - output, LANES) : 0;
    element_lanes stored = {(VECTOR(ELEMENT))0};
    EACH_LANE(lane, count) stored.lane[lane] = at[lane * STEP(weights, item)];
    const long line = (PHASE * t.planes + plane) * t.terms + (used ? tap * t.channels + channel : term);
    packed[(line * t.outputs + output) / LANES] = count > 0 ? WIDEN(weights, stored.vector) : (sumv)0;
}

#if !INTEGER
INLINE bool meets_padding(Product p, Pixel at)
{
    return max(POSITION(y, at.y, 0), POSITION(y, at.y, p.y.taps - 1)) >= p.y.length ||
           max(POSITION(x, at.x, 0), POSITION(x, at.x, p.x.taps - 1)) >= p.x.length;
}

// Padding is left out, which multiplying by zero does only for finite weights. This is a sum without it.
INLINE float sum_inside(Product p, Tiling t, global const ELEMENT *src, long src_pitch, Pixel at,
                        global const float *weights, int first_term, int last_term)
{
    float sum = 0;
    for (int tap = first_term / t.channels; tap * t.channels < last_term; tap++) {
        const long inputs = input_at(p, src_pitch, at, tap / p.x.taps, tap % p.x.taps);
        const int start = tap * t.channels, end = inputs < 0 ? 0 : min(last_term - start, p.channels);
        for (int channel = max(first_term - start, 0); channel < end; channel++) {
            const floatv x = WIDEN(src, (VECTOR(ELEMENT))(src[inputs + channel * STEP(src, channel)]));
            sum = fma(FIRST_LANE(x), weights[(long)(start + channel) * t.outputs], sum);
        }
    }
    return sum;
}
#endif

// Where in dst the vector that starts at a pixel lies, but for its output channel.
#define PLACES (CHANNELS_LAST ? 1 : LANES)
typedef struct { long index[PLACES]; } Place;

INLINE Place place_of(Product p, long dst_offset, long dst_pitch, long pixel)
{
    Place place;
    // A shortcut past the divisions.
    if (CHANNELS_LAST && p.x.output_step == 1 && p.y.output_step == 1) {
        place.index[0] = dst_offset + pixel * STEP(dst, x);
        return place;
    }
    Pixel at = pixel_at(p, pixel);
    EACH_LANE(lane, PLACES) {
        place.index[lane] = dst_index(p, dst_offset, dst_pitch, at.item, at.y, at.x);
        at.x = at.x + 1 < p.x.outputs ? at.x + 1 : 0;
        at.y = at.x ? at.y : at.y + 1 < p.y.outputs ? at.y + 1 : 0;
        at.item += !(at.x | at.y);
    }
    return place;
}

// Finishes and stores `count` sums.
INLINE void put(sumv sum, int count, Place place, long pixel, int output, Product p, RESULT_PARAMETERS)
{
    const sum_lanes result = {finished(sum, pixel, output, count, p, RESULT)};
    const long start = output * STEP(dst, channel);
    if (place.index[PLACES - 1] - place.index[0] == PLACES - 1)
        store_result(result.vector, start + place.index[0], count, RESULT);
    else
        EACH_LANE(lane, min(count, PLACES))
            store_result((sumv)result.lane[lane], start + place.index[lane], 1, RESULT);
}

// The same for a vector at a pixel and an output of a plane, which may lie past their ends.
INLINE void put_inside(sumv sum, Place place, int plane, long pixel, int output, Product p, Tiling t,
                       RESULT_PARAMETERS)
{
    const int count = min(CHANNELS_LAST ? p.outputs - output : t.pixels - pixel, (long)LANES);
    if (pixel < t.pixels && output < p.outputs)
        put(sum, count, place, PLANE_PIXEL(plane) + pixel, PLANE_OUTPUT(plane) + output, p, RESULT);
}

// Sums that were split, to occupy the whole device, are added up here in a fixed order.
kernel void add_parts(DESCRIPTION, global const sumv *partial, RESULT_PARAMETERS)
{
    enter_phase(&p, &t, phases);
    const long first = get_global_id(0) * LANES, line = first / t.cols;
    const long col = first % t.cols, row = line % t.rows, plane = line / t.rows;
    if (plane >= t.planes)
        return;
    sumv sum = 0;
    for (int part = 0; part < t.parts; part++)
        sum += PARTIAL(part, plane, row, col);
    const Place place = place_of(p, dst_offset, dst_pitch, PLANE_PIXEL(plane) + PIXELS(row, col));
    put_inside(sum, place, plane, PIXELS(row, col), OUTPUTS(row, col), p, t, RESULT);
}
