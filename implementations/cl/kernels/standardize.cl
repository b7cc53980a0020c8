// instance_normalization and mean_stddev_normalization, by Chan's merging of centred moments.
#define FIELDS 3
#include "lanes.h"

#define MEAN field[0]
#define SQUARES field[1]
#define COUNT field[2]
#define EPSILON params.x
#define GAMMA params.y
#define BETA params.z

INLINE State empty(float4 params) { return (State){{(floatv)0, (floatv)0, (floatv)0}}; }

INLINE State single(floatv x, intv index, float4 params) { return (State){{x, (floatv)0, (floatv)1}}; }

INLINE State merge(State a, State b, float4 params)
{
    const floatv count = a.COUNT + b.COUNT, gap = b.MEAN - a.MEAN;
    const floatv move = a.COUNT == 0.0f ? gap : gap * (b.COUNT / count);
    return (State){{a.MEAN + move, a.SQUARES + b.SQUARES + move * a.COUNT * gap, count}};
}

// The scale takes the place of the squares.
INLINE State conclude(State state, float4 params)
{
    state.SQUARES = GAMMA * rsqrt(state.SQUARES / state.COUNT + EPSILON);
    return state;
}

INLINE floatv map(floatv x, State state, float4 params) { return (x - state.MEAN) * state.SQUARES + BETA; }

#include "fold.h"
