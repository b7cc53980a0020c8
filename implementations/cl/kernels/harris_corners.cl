// Gradients, responses and peaks go through planes in global memory. The peaks are then thinned and sorted.
#define SCORE float
#include "peaks.h"
#include "sobel_strips.h"

kernel void differentiate(EXTENT, INPUT(uchar, src), uchar outside, OUTPUT(GRADIENT, across), OUTPUT(GRADIENT, down))
{
    BEGIN_STRIP;
    FOR_EACH_GRADIENT(y, gx, gy, src, outside) {
        PUT_STRIP_ROW(GRADIENT, across, y, CONVERT(GRADIENT, gx));
        PUT_STRIP_ROW(GRADIENT, down, y, CONVERT(GRADIENT, gy));
    }
    END_GRADIENTS
}

// Unfused and the same in either direction, so that corners which mirror each other tie exactly.
#pragma OPENCL FP_CONTRACT OFF
INLINE floatv mirrored_sum(const floatv *terms, int block)
{
    floatv sum = terms[block / 2];
    UP_TO(i, block / 2) sum += terms[i] + terms[block - 1 - i];
    return sum;
}

#define RESPOND EXTENT, INPUT(GRADIENT, across), INPUT(GRADIENT, down), OUTPUT(float, responses), float sensitivity, float scale
#define PASS(name) name, name##_offset, name##_pitch

INLINE void respond(RESPOND, int block)
{
    BEGIN_STRIP;
    floatv sums[3][MAX_WINDOW] = {0};
    FOR_EACH_SOURCE_ROW(y, block / 2) {
        VECTOR(GRADIENT) gx[MAX_WINDOW], gy[MAX_WINDOW];
        READ_ROW(GRADIENT, gx, across, y, block / 2, 0);
        READ_ROW(GRADIENT, gy, down, y, block / 2, 0);
        floatv products[3][MAX_WINDOW];
        UP_TO(j, block) {
            const floatv u = CONVERT(float, gx[j]), v = CONVERT(float, gy[j]);
            products[0][j] = u * u;
            products[1][j] = v * v;
            products[2][j] = u * v;
        }
        UNROLL for (int k = 0; k < 3; k++) PUSH(sums[k], block, mirrored_sum(products[k], block));
        if (IS_DUE(y, block / 2)) {
            const floatv a = mirrored_sum(sums[0], block), b = mirrored_sum(sums[1], block);
            const floatv c = mirrored_sum(sums[2], block), response = a * b - c * c - sensitivity * ((a + b) * (a + b));
            PUT_STRIP_ROW(float, responses, y - block / 2, response * scale);
        }
    }
}

// A kernel for each block size rather than a program, so that the other kernels are compiled once.
#define DEFINE_RESPOND(block)                                                                              \
    kernel void respond_##block(RESPOND)                                                                   \
    {                                                                                                      \
        respond(rows, cols, replicates, strip_rows, PASS(across), PASS(down), PASS(responses), sensitivity, \
                scale, block);                                                                             \
    }
DEFINE_RESPOND(3)
DEFINE_RESPOND(5)
DEFINE_RESPOND(7)

// Rises in the order of the output. The bits of positive floats sort as the floats do.
INLINE ulong key_of(global const float *responses, uint index)
{
    return upsample(~as_uint(responses[index]), index);
}

// The pixels that are too near: up to `reach` rows away, and there up to half_widths[|dy|] columns.
#define DISC int rows, int cols, global const int *half_widths, int reach
#define FOR_EACH_WORD_OF_DISC(w, mask, index)                                                                  \
    for (int y = index / cols, x = index % cols, row = MAX(y - reach, 0); row <= MIN(y + reach, rows - 1); row++) \
        for (uint first = row * cols + MAX(x - half_widths[abs(row - y)], 0),                                  \
                  last = row * cols + MIN(x + half_widths[abs(row - y)], cols - 1), w = first / 32, mask;      \
             mask = (w == first / 32 ? ~0u << first % 32 : ~0u) & (w == last / 32 ? ~0u >> (31 - last % 32) : ~0u), \
                  w <= last / 32; w++)

INLINE bool has_stronger_rival(global const uint *bits, global const float *responses, uint index, DISC)
{
    const ulong key = key_of(responses, index);
    FOR_EACH_WORD_OF_DISC(w, mask, index)
        FOR_EACH_BIT(other, bits[w] & mask, w)
            if (key_of(responses, other) < key)
                return true;
    return false;
}

// A round of thinning keeps each peak that has no stronger one left near it, and then drops those near the
// kept. This gives what going through them in order gives. `latest` gets the last round that left some open.
kernel void keep_strongest(global const uint *bits, global uint *kept, global uint *fresh,
                           global const float *responses, DISC, int number, global int *latest)
{
    FOR_EACH_WORD(word) {
        const uint earlier = number > 1 ? kept[word] : 0, open = bits[word] & ~earlier;
        uint winners = 0;
        FOR_EACH_BIT(index, open, word)
            if (!has_stronger_rival(bits, responses, index, rows, cols, half_widths, reach))
                winners |= 1u << index % 32;
        fresh[word] = winners;
        kept[word] = earlier | winners;
        if (winners != open)
            atomic_xchg(latest, number);
    }
}

kernel void drop_rivals(MARKS, global const uint *fresh, DISC)
{
    FOR_EACH_WORD(word)
        FOR_EACH_BIT(index, fresh[word], word)
            FOR_EACH_WORD_OF_DISC(w, mask, index) {
                const uint rivals = w == word ? mask & ~(1u << index % 32) : mask;
                const int dropped = popcount(atomic_and(bits + w, ~rivals) & rivals);
                if (dropped)
                    atomic_sub(counts + w / CHUNK_WORDS, dropped);
            }
}

kernel void list_keys(LISTED, global const float *responses, global ulong *keys)
{
    FOR_EACH_LISTED(index, rank) keys[rank] = key_of(responses, index);
}

#define WAYS (KV_CPU ? CPU_WAYS : GPU_WAYS)

// Merges sorted runs of 2^`level` distinct keys, WAYS at a time: a key counts the smaller ones in each.
kernel void merge(global const ulong *keys, global ulong *merged, uint count, int level)
{
    const uint index = get_global_id(0), start = (index >> level) / WAYS * WAYS << level;
    if (index >= count)
        return;
    const ulong key = keys[index];
    uint smaller[WAYS] = {0}, place = start;
    for (uint step = 1u << level; step; step /= 2)
        UNROLL for (uint way = 0; way < WAYS; way++) {
            const uint probe = smaller[way] + step - 1, at = start + (way << level) + probe;
            if (probe >> level == 0 && at < count && keys[at] < key)
                smaller[way] += step;
        }
    UNROLL for (int way = 0; way < WAYS; way++) place += smaller[way];
    merged[place] = key;
}

kernel void list_corners(global const ulong *keys, uint count, int cols, global int2 *points, global float *strengths)
{
    const uint rank = get_global_id(0);
    if (rank < count) {
        const uint index = keys[rank];
        points[rank] = (int2)(index / cols, index % cols);
        strengths[rank] = as_float(~(uint)(keys[rank] >> 32));
    }
}
