// How work-items share the lanes along an axis of a contiguous tensor. lanes.py plans their launches.
//
// "Along", a lane's elements are adjacent and a vector holds several of them. "Across", lanes lie side by side
// and a vector holds one element each of several. Either way a bundle is the lanes of one vector, a team of
// work-items takes turns through it, and the second dimension of a launch cuts it into segments.
#include "real.h"

// A work-item moves a batch of vectors at a time. lanes.py knows these numbers too.
#if KV_CPU
#define GROUP_BITS 0
#define BATCH 1
#else
#define GROUP_BITS 8
#define BATCH 8
#endif

typedef struct {
    long bundles, lanes, length; // Along, `lanes` is 1.
    int span;                    // of a segment
    int team_bits;
} Extent;

typedef struct {
    bool along, aligned;
    long bundle, outer, lane; // Across, `lane` is the bundle's first within its `outer` block.
    int width;                // of the bundle
    int member, team, neighbour; // `neighbour` is the distance in the group to the next member.
    long start;               // This work-item's first place in the lane,
    int left, turn;           // how many of the segment lie from there on, and how far it is to its next.
    long offset, stride;      // The element at `start`, and from one place to the next.
} Share;

#define ELEMENT STORAGE(TYPE)
typedef struct {
    BLOCK(ELEMENT) block[BATCH];
} Batch;

INLINE Share find_share(bool along, bool aligned, Extent extent)
{
    Share share;
    const int item = get_local_id(0), slot_bits = GROUP_BITS - extent.team_bits;
    const int slot = along ? item >> extent.team_bits : item & ((1 << slot_bits) - 1);
    share.along = along;
    share.aligned = aligned;
    share.team = 1 << extent.team_bits;
    share.member = along ? item & (share.team - 1) : item >> slot_bits;
    share.neighbour = along ? 1 : 1 << slot_bits;
    share.bundle = ((long)get_group_id(0) << slot_bits) + slot;

    const long in_block = (extent.lanes + LANES - 1) / LANES;
    share.outer = along ? share.bundle : share.bundle / in_block;
    share.lane = along ? 0 : (share.bundle - share.outer * in_block) * LANES;
    share.width = share.bundle >= extent.bundles ? 0 : along ? 1 : min(extent.lanes - share.lane, (long)LANES);
    share.stride = along ? 1 : extent.lanes;

    const long segment = (long)get_group_id(1) * extent.span;
    const int places = along ? LANES : 1;
    share.turn = share.team * places;
    share.start = segment + share.member * places;
    share.left = share.width ? min(segment + extent.span, extent.length) - share.start : 0;
    share.offset = (share.outer * extent.length + share.start) * share.stride + share.lane;
    return share;
}

// Calls define(name, along, aligned) for each kernel. A GPU has its own for whole, aligned vectors, which need
// far fewer registers.
#if KV_CPU
#define DEFINE_LANE_KERNELS(define) define(along, true, false) define(across, false, false)
#else
#define DEFINE_LANE_KERNELS(define)                        \
    define(along, true, false) define(across, false, false) \
    define(along_aligned, true, true) define(across_aligned, false, true)
#endif

// `first` runs over the starts of a work-item's batches, and `at` over the vectors `k` of one that exist.
#define FOR_EACH_BATCH(first, share) for (int first = 0; first < share.left; first += BATCH * share.turn)
#define FOR_EACH_IN_BATCH(k, at, first, share) \
    UNROLL for (int k = 0, at = first; k < BATCH; k++, at += share.turn) if (at >= share.left) break; else

#define COUNT_AT(share, at) (share.along ? share.left - at : share.width)
#define OFFSET_AT(share, at) (share.offset + at * share.stride)

// All loads of a batch are under way before any is used.
INLINE void load_batch(Batch *batch, global const ELEMENT *src, Share share, int first)
{
    UNROLL for (int k = 0, at = first; k < BATCH; k++, at += share.turn) {
        global const ELEMENT *address = src + OFFSET_AT(share, at);
        if (at < share.left)
            batch->block[k] = share.aligned ? *(global const BLOCK(ELEMENT) *)address
                                            : LOAD_BLOCK(ELEMENT, address, COUNT_AT(share, at));
    }
}

// Stores `reals`, an expression in `k`, for each vector of a batch.
#define STORE_BATCH(dst, share, first, k, reals, quantization)                                                \
    if (share.aligned) {                                                                                      \
        FOR_EACH_IN_BATCH(k, at, first, share)                                                                \
            *(global BLOCK(ELEMENT) *)(dst + OFFSET_AT(share, at)) =                                          \
                PACK(ELEMENT, FROM_REAL(TYPE, reals, quantization));                                          \
    } else {                                                                                                  \
        FOR_EACH_IN_BATCH(k, at, first, share)                                                                \
            STORE_REAL(TYPE, dst + OFFSET_AT(share, at), COUNT_AT(share, at), reals, quantization);           \
    }

#define REALS(batch, k, quantization) TO_REAL(TYPE, UNPACK(ELEMENT, batch.block[k]), quantization)

// What fold.h knows of the lanes of a bundle. MASK is the integer type as wide as a FIELD.
#ifndef FIELDS
#define FIELDS 1
#endif
#ifndef FIELD
#define FIELD float
#endif
#ifndef MASK
#define MASK int
#endif
typedef struct {
    VECTOR(FIELD) field[FIELDS];
} State;
