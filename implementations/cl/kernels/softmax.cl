// A state is the peak of the logits and the sum of their powers relative to it, so one pass finds both.
#define FIELDS 2
#include "functions.h"
#include "lanes.h"

#define PEAK field[0]
#define TOTAL field[1]
// beta is the product of the first two. See split_beta.
#define BEFORE params.x
#define AFTER params.y
#define IS_LOG (params.z != 0)

// A finite peak, so that its distance to a logit of -inf is a number.
INLINE State empty(float4 params) { return (State){{(floatv)(-FLT_MAX * fabs(BEFORE)), (floatv)0}}; }

INLINE State single(floatv x, intv index, float4 params) { return (State){{x * BEFORE, (floatv)1}}; }

INLINE floatv power(floatv logit)
{
#if KV_PTX
    return native_exp2(logit * M_LOG2E_F); // Good to 2 ULP there.
#else
    return exponential(logit);
#endif
}

INLINE State merge(State a, State b, float4 params)
{
    const floatv rise = b.PEAK - a.PEAK, lesser = power(-absolute(rise) * AFTER);
    const intv rises = rise > 0.0f; // equivalent: with equal peaks either may be the greater
    return (State){{rises ? b.PEAK : a.PEAK, rises ? a.TOTAL * lesser + b.TOTAL : b.TOTAL * lesser + a.TOTAL}};
}

INLINE State conclude(State state, float4 params)
{
    const floatv total = state.PEAK == INFINITY ? NAN : state.TOTAL;
    return (State){{state.PEAK, IS_LOG ? log(total) : 1.0f / total}};
}

INLINE floatv map(floatv x, State state, float4 params)
{
    const floatv logit = (x * BEFORE - state.PEAK) * AFTER;
    return IS_LOG ? logit - state.TOTAL : power(logit) * state.TOTAL;
}

#include "fold.h"
