// A set of flat indices that work-items add to in any order, and that is listed in rising order.
// marks.py holds it: a bit for each index, a count for each chunk of words, and where each chunk's entries start.
#include "group.h"

#define CHUNK_WORDS 32
#define MARKS global uint *bits, global int *counts

INLINE void mark(MARKS, uint index)
{
    atomic_or(bits + index / 32, 1u << index % 32);
    atomic_inc(counts + index / 32 / CHUNK_WORDS);
}

INLINE uint lowest_bit(uint word) { return popcount(~word & (word - 1)); }
#define FOR_EACH_BIT(index, word, word_index) \
    for (uint rest = word, index; index = 32 * (word_index) + lowest_bit(rest), rest; rest &= rest - 1)

// Kernels over the set take WORDS_PER_ITEM words a work-item, which divides a chunk.
#define WORDS_PER_ITEM (KV_CPU ? 8 : 1)
#define FOR_EACH_WORD(w) \
    for (uint w = get_global_id(0) * WORDS_PER_ITEM; w < (get_global_id(0) + 1) * WORDS_PER_ITEM; w++)

INLINE int entries_before(global const uint *bits, global const int *starts, uint word)
{
    int rank = starts[word / CHUNK_WORDS];
    for (uint before = word - word % CHUNK_WORDS; before < word; before++)
        rank += popcount(bits[before]);
    return rank;
}

#define LISTED global const uint *bits, global const int *starts
#define FOR_EACH_LISTED(index, rank)                                                   \
    int rank = entries_before(bits, starts, get_global_id(0) * WORDS_PER_ITEM) - 1;    \
    FOR_EACH_WORD(w) FOR_EACH_BIT(index, bits[w], w) if (++rank, true)

kernel void clear_marks(MARKS)
{
    FOR_EACH_WORD(w) {
        bits[w] = 0;
        if (w % CHUNK_WORDS == 0)
            counts[w / CHUNK_WORDS] = 0;
    }
}

DEFINE_GROUP_SCAN(sum_before, int)

// One work-group. The entry after the last chunk's gets the total.
kernel void count_marks(global const int *restrict counts, global int *restrict starts, int chunks)
{
    local int scratch[GROUP_ROOM];
    const int item = get_local_id(0), share = (chunks - 1) / get_local_size(0) + 1;
    const int first = item * share, end = MIN(first + share, chunks);
    int sum = 0, total;
    for (int i = first; i < end; i++)
        sum += counts[i];
    int start = sum_before(sum, &total, scratch);
    for (int i = first; i < end; i++) {
        starts[i] = start;
        start += counts[i];
    }
    if (item == 0)
        starts[chunks] = total;
}
