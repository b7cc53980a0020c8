// The skeleton of kernels that fold each lane into a state: `along` and `across`. Include lanes.h, then define
//
//     State empty(float4 params)
//     State single(Value x, intv index, float4 params)
//     State merge(State a, State b, float4 params)
//
// and then, to write one RESULT for each lane, `result(State, long length, float4 params, Quantization)`; or, to
// map each element, `State conclude(State, float4 params)` and `floatv map(floatv x, State, float4 params)`.
// Include this file last.

// A lane that is cut into segments takes two launches, which pass on a state for each segment.
enum Phase { WHOLE, BEGIN, END };

#ifndef VALUES
#define VALUES REALS
#endif
// APPEND may name a quicker `merge` for when all of `b` comes after `a`.
#ifndef APPEND
#define APPEND merge
#endif
#define EACH_FIELD(f) UNROLL for (int f = 0; f < FIELDS; f++)

// One lane of a state in all lanes, which a compiler then computes once.
INLINE State spread(State state, int lane)
{
    EACH_FIELD(f) {
        const union { VECTOR(FIELD) vector; FIELD lane[LANES]; } parts = {state.field[f]};
        state.field[f] = parts.lane[lane];
    }
    return state;
}

// A batch starts from the empty state, so a compiler knows how many elements it holds at each step.
INLINE State fold_batch(const Batch *batch, Share share, int first, float4 params, Quantization quantization)
{
    const bool ragged = share.along && !share.aligned;
    int_lanes numbers;
    UNROLL for (int lane = 0; lane < LANES; lane++)
        numbers.lane[lane] = share.along ? lane : 0;
    State state = empty(params);
    FOR_EACH_IN_BATCH(k, at, first, share) {
        const State one = single(VALUES((*batch), k, quantization), (int)(share.start + at) + numbers.vector, params);
        const State next = APPEND(state, one, params);
        const VECTOR(MASK) exists = CONVERT(MASK, numbers.vector < (ragged ? share.left - at : LANES));
        EACH_FIELD(f) state.field[f] = exists ? next.field[f] : state.field[f];
    }
    return state;
}

INLINE State fold_share(Batch *held, global const ELEMENT *src, Share share, float4 params, Quantization quantization)
{
    State state = empty(params);
    FOR_EACH_BATCH(first, share) {
        load_batch(held, src, share, first);
        const State part = fold_batch(held, share, first, params, quantization);
        state = first == 0 ? part : APPEND(state, part, params);
    }
    if (!share.along)
        return state;
    State whole = spread(state, 0);
#if !KV_CPU
    UNROLL
#endif
    for (int lane = 1; lane < LANES; lane++)
        whole = merge(whole, spread(state, lane), params);
    return whole;
}

#define SLOT(f, item) (((f) << GROUP_BITS) + (item))

INLINE State published(local void *board, int item, Share share)
{
    State state;
    EACH_FIELD(f) state.field[f] =
        share.along ? ((local FIELD *)board)[SLOT(f, item)] : ((local VECTOR(FIELD) *)board)[SLOT(f, item)];
    return state;
}

INLINE void publish(local void *board, int item, Share share, State state)
{
    EACH_FIELD(f) {
        if (share.along)
            ((local FIELD *)board)[SLOT(f, item)] = FIRST_LANE(state.field[f]);
        else
            ((local VECTOR(FIELD) *)board)[SLOT(f, item)] = state.field[f];
    }
}

#if KV_PTX
#define WARP 32

INLINE uint from_partner(uint word, int distance)
{
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(word) : "r"(distance));
    return word;
}

// Along, each of `members` neighbours in a warp gets their merged state, without memory or barriers.
INLINE State merge_in_warp(State state, int members, float4 params)
{
    for (int distance = 1; distance < members; distance *= 2) {
        const bool is_later = get_local_id(0) & distance;
        State earlier, later;
        EACH_FIELD(f) {
            const FIELD own = FIRST_LANE(state.field[f]);
            union { FIELD value; uint word[sizeof(FIELD) / 4]; } other = {own};
            UNROLL for (int i = 0; i < sizeof(FIELD) / 4; i++)
                other.word[i] = from_partner(other.word[i], distance);
            earlier.field[f] = is_later ? other.value : own;
            later.field[f] = is_later ? own : other.value;
        }
        state = merge(earlier, later, params);
    }
    return state;
}
#endif

// Every member gets the state of its whole team.
INLINE State merge_team(State state, local void *board, Share share, float4 params)
{
#if GROUP_BITS
    const int item = get_local_id(0);
#if KV_PTX
    if (share.along) {
        state = merge_in_warp(state, min(share.team, WARP), params);
        if (share.team <= WARP)
            return state;
        const int warps = share.team / WARP;
        if (item % WARP == 0)
            publish(board, item / WARP, share, state);
        barrier(CLK_LOCAL_MEM_FENCE);
        const int warp = (item - share.member) / WARP + (item & (warps - 1));
        return merge_in_warp(published(board, warp, share), warps, params);
    }
#endif
    publish(board, item, share, state);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int others = share.team / 2; others > 0; others /= 2) {
        if (share.member < others) {
            const State other = published(board, item + others * share.neighbour, share);
            publish(board, item, share, merge(published(board, item, share), other, params));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    state = published(board, item - share.member * share.neighbour, share);
#endif
    return state;
}

#ifdef RESULT
#define DESTINATION RESULT
#else
#define DESTINATION ELEMENT
#endif

INLINE void fold(Share share, global const ELEMENT *src, global DESTINATION *dst, global State *partial, Extent extent,
                 int segments, int phase, float4 params, Quantization src_quant, Quantization dst_quant,
                 local void *board)
{
    Batch held;
    State state = empty(params);
    if (phase != END)
        state = fold_share(&held, src, share, params, src_quant);
    else if (share.width)
        for (int segment = share.member; segment < segments; segment += share.team)
            state = merge(state, partial[share.bundle * segments + segment], params);
    state = merge_team(state, board, share, params);

    const bool leads = share.width && share.member == 0;
    if (phase == BEGIN) {
        if (leads)
            partial[share.bundle * segments + get_group_id(1)] = state;
        return;
    }
#ifdef RESULT
    if (leads)
        STORE(RESULT, dst + share.outer * extent.lanes + share.lane, share.width,
              result(state, extent.length, params, dst_quant));
#else
    state = conclude(state, params);
    const bool still_held = phase == WHOLE && share.left <= BATCH * share.turn;
    FOR_EACH_BATCH(first, share) {
        if (!still_held)
            load_batch(&held, src, share, first);
        STORE_BATCH(dst, share, first, k, map(REALS(held, k, src_quant), state, params), dst_quant)
    }
#endif
}

#define DEFINE_FOLD(name, along, aligned)                                                                       \
    kernel void name(INPUT(ELEMENT, src), OUTPUT(DESTINATION, dst), global State *partial, Extent extent,       \
                     int segments, int phase, float4 params, Quantization src_quant, Quantization dst_quant)    \
    {                                                                                                           \
        local VECTOR(FIELD) board[((FIELDS << GROUP_BITS) - 1) / (along ? LANES : 1) + 1];                      \
        fold(find_share(along, aligned, extent), ROW(src, 0), ROW(dst, 0), partial, extent, segments, phase,    \
             params, src_quant, dst_quant, board);                                                              \
    }

DEFINE_LANE_KERNELS(DEFINE_FOLD)
