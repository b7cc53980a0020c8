// Disjoint sets that work-items join at the same time. A parent is never greater than its child, and node 0,
// which has no entry, is a root.
#include "vector.h"

// Other work-items change the parents meanwhile. NVIDIA and CPUs make a volatile word as good as an atomic one.
#if KV_PTX || KV_CPU
#define READ_SHARED(space, address) (*(volatile space uint *)(address))
#else
#define READ_SHARED(space, address) atomic_or(address, 0)
#endif

// root_in_SPACE halves the path as it goes. splice_in_SPACE is one step of joining two different nodes, and returns
// the two that are still to join. Without inner loops, neighbouring work-items stay in step.
#define DEFINE_UNION_FIND(space)                                                       \
    INLINE uint root_in_##space(space uint *parents, uint node)                        \
    {                                                                                  \
        for (uint child = 0; node;) {                                                  \
            const uint parent = READ_SHARED(space, parents + node);                    \
            if (parent == node)                                                        \
                break;                                                                 \
            if (child)                                                                 \
                atomic_min(parents + child, parent);                                   \
            child = node;                                                              \
            node = parent;                                                             \
        }                                                                              \
        return node;                                                                   \
    }                                                                                  \
    INLINE uint2 splice_in_##space(space uint *parents, uint2 pair)                    \
    {                                                                                  \
        const uint low = min(pair.x, pair.y), high = max(pair.x, pair.y);              \
        const uint former = atomic_min(parents + high, low);                           \
        return (uint2)(low, former == high ? low : former);                            \
    }

DEFINE_UNION_FIND(local)
DEFINE_UNION_FIND(global)
