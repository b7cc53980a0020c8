// Reductions and prefix sums over a one-dimensional work-group, whose size is a power of two.
//
// Every work-item of the group must make each call. `scratch` has GROUP_ROOM elements.
#include "vector.h"

#if KV_CPU
#define GROUP_ROOM 1
#else
#define GROUP_ROOM 256
#endif

#define ADD(a, b) ((a) + (b))

// name(value, scratch) gives every work-item the values of all, combined in a fixed order.
#define DEFINE_GROUP_REDUCE(name, T, combine)                                      \
    INLINE T name(T value, local T *scratch)                                       \
    {                                                                              \
        const uint item = get_local_id(0);                                         \
        if (GROUP_ROOM == 1)                                                       \
            return value;                                                          \
        scratch[item] = value;                                                     \
        for (uint distance = get_local_size(0) / 2; distance; distance /= 2) {     \
            barrier(CLK_LOCAL_MEM_FENCE);                                          \
            if (item < distance)                                                   \
                scratch[item] = value = combine(value, scratch[item + distance]);  \
        }                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        value = scratch[0];                                                        \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        return value;                                                              \
    }

// name(value, &total, scratch) gives the sum of the integers of all earlier work-items.
#define DEFINE_GROUP_SCAN(name, T)                                                 \
    INLINE T name(T value, T *total, local T *scratch)                             \
    {                                                                              \
        const uint item = get_local_id(0);                                         \
        T sum = *total = value;                                                    \
        if (GROUP_ROOM == 1)                                                       \
            return 0;                                                              \
        scratch[item] = sum;                                                       \
        for (uint distance = 1; distance < get_local_size(0); distance *= 2) {     \
            barrier(CLK_LOCAL_MEM_FENCE);                                          \
            if (item >= distance)                                                  \
                sum += scratch[item - distance];                                   \
            barrier(CLK_LOCAL_MEM_FENCE);                                          \
            scratch[item] = sum;                                                   \
        }                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        *total = scratch[get_local_size(0) - 1];                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                              \
        return sum - value;                                                        \
    }
