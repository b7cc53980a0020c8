// From a work-item's number to its place along several axes. indices.py makes the arguments.
#include "vector.h"

// A length that divides by a product and a shift, which costs a GPU a fraction of a division.
typedef struct { ulong count, multiplier, shift; } Length;

// Returns point % length, and leaves point / length.
INLINE long take_index(ulong *point, Length length)
{
    const ulong rest = mul_hi(2 * *point, length.multiplier) >> length.shift, index = *point - rest * length.count;
    *point = rest;
    return index;
}

// Any number of axes, fastest first. The first few come by value, which spares a GPU a wait for memory.
#define NEAR_AXES 4
#define DEFINE_AXIS(...)                                 \
    typedef struct { Length length; __VA_ARGS__; } Axis; \
    typedef struct { Axis axis[NEAR_AXES]; } NearAxes;
#define AXES NearAxes near, global const Axis *axes, int rank

#define FOR_EACH_AXIS(name, first, statement)                            \
    UNROLL for (int k = first; k < NEAR_AXES; k++) if (k < rank) {       \
        const Axis name = near.axis[k];                                  \
        statement;                                                       \
    }                                                                    \
    ROLLED for (int k = NEAR_AXES; k < rank; k++) {                      \
        const Axis name = axes[k];                                       \
        statement;                                                       \
    }
