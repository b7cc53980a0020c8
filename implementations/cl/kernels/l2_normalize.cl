#include "lanes.h"

#define EPSILON params.x

INLINE State empty(float4 params) { return (State){{(floatv)0}}; }

INLINE State single(floatv x, intv index, float4 params) { return (State){{x * x}}; }

INLINE State merge(State a, State b, float4 params) { return (State){{a.field[0] + b.field[0]}}; }

INLINE State conclude(State state, float4 params) { return (State){{rsqrt(MAX(state.field[0], EPSILON))}}; }

INLINE floatv map(floatv x, State state, float4 params) { return x * state.field[0]; }

#include "fold.h"
