// Disjoint sets that work-items join at the same time. A parent is never greater than its child.
#include "vector.h"

// Other work-items change the parents meanwhile. NVIDIA and CPUs make a volatile word as good as an atomic one.
#if KV_PTX || KV_CPU
#define READ_SHARED(space, address) (*(volatile space uint *)(address))
#else
#define READ_SHARED(space, address) atomic_or(address, 0)
#endif

// splice_in_SPACE is one step of joining two different nodes, and returns the two that are still to join. With no
// inner loop, neighbouring work-items stay in step.
// flatten_in_SPACE makes a node's root its parent, and returns it. Each step shortens the way for the nodes below.
#define DEFINE_UNION_FIND(space)                                                            \
    INLINE uint2 splice_in_##space(space uint *parents, uint2 pair)                         \
    {                                                                                       \
        const uint low = min(pair.x, pair.y), high = max(pair.x, pair.y);                   \
        const uint former = atomic_min(parents + high, low);                                \
        return (uint2)(low, former == high ? low : former);                                 \
    }                                                                                       \
    INLINE uint flatten_in_##space(space uint *parents, uint node)                          \
    {                                                                                       \
        uint parent = READ_SHARED(space, parents + node);                                   \
        for (uint above; (above = READ_SHARED(space, parents + parent)) != parent; parent = above) \
            atomic_min(parents + node, above);                                              \
        return parent;                                                                      \
    }

DEFINE_UNION_FIND(local)
DEFINE_UNION_FIND(global)
