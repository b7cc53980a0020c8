// Linear filters of U8 images: the sums of a whole patch, for weights known at run time or at compile time.
//
// A separable filter whose sums all fit 16 bits may define SHORT_SUMS as short or ushort; on a CPU
// that doubles its speed. CPU_LANES must be 32 either way.
#include "neighbourhood.h"

#define FILTER_ROWS (2 * REACH_Y + 1)
#define FILTER_COLS (2 * REACH_X + 1)

// The weights of one filter row are packed in words: two shorts in each, or if `narrow` four chars.
#define ROW_WORDS (REACH_X + 1)

#if KV_CPU && defined(SHORT_SUMS)
#define SUM SHORT_SUMS
#else
#define SUM int
#endif
typedef VECTOR(SUM) sumv;

// Whether the device multiplies four bytes by four chars at once. If not, `narrow` is ignored.
#if !KV_CPU || (defined(__AVX512VNNI__) && defined(__AVX512VBMI__) && !defined(SHORT_SUMS))
#define HAS_NARROW 1
#else
#define HAS_NARROW 0
#endif

#if KV_CPU && defined(SHORT_SUMS)

INLINE sumv add_row(sumv sum, Patch patch, int dy, const int *words, bool narrow)
{
    UNROLL for (int j = 0; j < FILTER_COLS; j++)
        sum += CONVERT(SUM, neighbours(patch, dy, j - REACH_X)) * (SUM)(words[j / 2] >> 16 * (j % 2));
    return sum;
}

#define in_pixel_order(sum, narrow) (sum)

#elif KV_CPU

// For each two adjacent pixels, their products with two weights, added.
INLINE int16 dot_pairs(pixelv pixels, int weights)
{
    const shortv wide = CONVERT(short, pixels), pairs = AS(short, (int16)weights);
#if defined(__AVX512BW__)
    return __builtin_ia32_pmaddwd512(wide, pairs);
#elif defined(__AVX2__)
    return (int16)(__builtin_ia32_pmaddwd256(wide.lo, pairs.lo), __builtin_ia32_pmaddwd256(wide.hi, pairs.hi));
#else
    const intv products = CONVERT(int, wide) * CONVERT(int, pairs);
    return products.even + products.odd;
#endif
}

#if HAS_NARROW
typedef char char64 __attribute__((ext_vector_type(64)));

// For each of 16 pixels from `first` on, it and the next three times four weights, added to `sum`.
INLINE int16 dot_fours(int16 sum, pixelv pixels, int first, int weights)
{
    const int16 picks = (first + (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)) * 0x01010101 + 0x03020100;
    char64 bytes = 0;
    bytes.lo = AS(char, pixels);
    const char64 fours = __builtin_ia32_permvarqi512(bytes, __builtin_astype(picks, char64));
#if __clang_major__ >= 22
    typedef uchar uchar64 __attribute__((ext_vector_type(64)));
    const char64 repeated = __builtin_astype((int16)weights, char64);
    return __builtin_ia32_vpdpbusd512(sum, __builtin_astype(fours, uchar64), repeated);
#else
    return __builtin_ia32_vpdpbusd512(sum, as_int16(fours), (int16)weights);
#endif
}
#endif

// Unless `narrow`, the sums of the even pixels gather in .lo, and those of the odd ones in .hi.
INLINE sumv add_row(sumv sum, Patch patch, int dy, const int *words, bool narrow)
{
#if HAS_NARROW
    if (narrow) {
        UNROLL for (int j = 0; j < FILTER_COLS; j += 4) {
            sum.lo = dot_fours(sum.lo, neighbours(patch, dy, -REACH_X), j, words[j / 4]);
            sum.hi = dot_fours(sum.hi, neighbours(patch, dy, 16 - REACH_X), j, words[j / 4]);
        }
        return sum;
    }
#endif
    UNROLL for (int k = 0; k < ROW_WORDS; k++) {
        sum.lo += dot_pairs(neighbours(patch, dy, 2 * k - REACH_X), words[k]);
        sum.hi += dot_pairs(neighbours(patch, dy, 2 * k - REACH_X + 1), words[k]);
    }
    return sum;
}

INLINE sumv in_pixel_order(sumv sum, bool narrow)
{
    sumv ordered;
    ordered.even = sum.lo;
    ordered.odd = sum.hi;
    return narrow && HAS_NARROW ? sum : ordered;
}

#else

#if KV_PTX
#define DEFINE_DOT(name, instruction, portable)                                               \
    INLINE int name(uint pixels, int weights, int sum)                                        \
    {                                                                                         \
        asm(instruction " %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(pixels));          \
        return sum;                                                                           \
    }
#else
#define DEFINE_DOT(name, instruction, portable)                                               \
    INLINE int name(uint pixels, int weights, int sum)                                        \
    {                                                                                         \
        const uchar4 p = as_uchar4(pixels);                                                   \
        const char4 c = as_char4(weights);                                                    \
        const short2 s = as_short2(weights);                                                  \
        return sum + portable;                                                                \
    }
#endif
DEFINE_DOT(dot_four, "dp4a.s32.u32", p.x * c.x + p.y * c.y + p.z * c.z + p.w * c.w)
DEFINE_DOT(dot_first_two, "dp2a.lo.s32.u32", p.x * s.x + p.y * s.y)
DEFINE_DOT(dot_last_two, "dp2a.hi.s32.u32", p.z * s.x + p.w * s.y)

INLINE sumv add_row(sumv sum, Patch patch, int dy, const int *words, bool narrow)
{
    int_lanes sums = {sum};
    UNROLL for (int x = 0; x < LANES; x++)
        UNROLL for (int j = 0; j < FILTER_COLS; j += 4) {
            const uint pixels = word_at(patch, dy, x + j - REACH_X);
            if (narrow) {
                sums.lane[x] = dot_four(pixels, words[j / 4], sums.lane[x]);
            } else {
                sums.lane[x] = dot_first_two(pixels, words[j / 2], sums.lane[x]);
                if (j + 2 < FILTER_COLS)
                    sums.lane[x] = dot_last_two(pixels, words[j / 2 + 1], sums.lane[x]);
            }
        }
    return sums.vector;
}

#define in_pixel_order(sum, narrow) (sum)

#endif

// Each row of pixels is read once, for every row of sums that it reaches.
#define FOR_EACH_PIXEL_ROW(r) UNROLL for (int r = 0; r < PATCH_ROWS + 2 * REACH_Y; r++)
#define FOR_EACH_SUM_REACHED(i, r) FOR_EACH_ROW(i) if (i <= r && r - i < FILTER_ROWS)

// sums[i] = corr(K) along row i of the patch. `words` holds ROW_WORDS for each row of K.
INLINE void correlate(sumv sums[PATCH_ROWS], Patch patch, const int *words, bool narrow)
{
    FOR_EACH_ROW(i) sums[i] = 0;
    FOR_EACH_PIXEL_ROW(r)
        FOR_EACH_SUM_REACHED(i, r)
            sums[i] = add_row(sums[i], patch, r - REACH_Y, words + (r - i) * ROW_WORDS, narrow);
    FOR_EACH_ROW(i) sums[i] = in_pixel_order(sums[i], narrow);
}

// The same for K = down x across. `across` must fit shorts; if `narrow`, chars, and the sums 24 bits.
INLINE void correlate_separable(sumv sums[PATCH_ROWS], Patch patch, const int down[FILTER_ROWS],
                                const int across[FILTER_COLS], bool narrow)
{
    const int bits = narrow && HAS_NARROW ? 8 : 16;
    int words[ROW_WORDS] = {0};
    UNROLL for (int j = 0; j < FILTER_COLS; j++)
        words[j * bits / 32] |= (across[j] & ((1u << bits) - 1)) << j * bits % 32;

#if KV_CPU && HAS_NARROW
    // A float holds such sums exactly, and multiplies and adds in a third of the time.
    if (narrow) {
        floatv totals[PATCH_ROWS];
        FOR_EACH_ROW(i) totals[i] = 0;
        FOR_EACH_PIXEL_ROW(r) {
            const floatv row = CONVERT(float, add_row(0, patch, r - REACH_Y, words, narrow));
            FOR_EACH_SUM_REACHED(i, r) totals[i] += row * (float)down[r - i];
        }
        FOR_EACH_ROW(i) sums[i] = CONVERT(int, totals[i]);
        return;
    }
#endif
    FOR_EACH_ROW(i) sums[i] = 0;
    FOR_EACH_PIXEL_ROW(r) {
        const sumv row = add_row(0, patch, r - REACH_Y, words, narrow);
        FOR_EACH_SUM_REACHED(i, r) sums[i] += row * (SUM)down[r - i];
    }
    FOR_EACH_ROW(i) sums[i] = in_pixel_order(sums[i], narrow);
}
