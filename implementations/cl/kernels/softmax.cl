// A state is the peak of the logits and the sum of their powers relative to it, so one pass finds both.
// IS_LOG is 0 or 1.
#define FIELDS 2
#include "functions.h"
#include "lanes.h"

#define PEAK field[0]
#define TOTAL field[1]
// beta is the product of the first two. See split_beta.
#define BEFORE params.x
#define AFTER params.y

// A finite peak, so that its distance to a logit of -inf is a number.
INLINE State empty(float4 params) { return (State){{(floatv)(-FLT_MAX * fabs(BEFORE)), (floatv)0}}; }

INLINE State single(floatv x, intv index, float4 params) { return (State){{x * BEFORE, (floatv)1}}; }

// e^(distance * AFTER)
INLINE floatv power(floatv distance, float4 params)
{
#if KV_PTX
    // The instruction is good to 2 ULP, and exp() would add code for subnormal results.
    float_lanes powers = {distance * min(AFTER * M_LOG2E_F, FLT_MAX)};
    UNROLL for (int i = 0; i < LANES; i++) {
        float power = powers.lane[i];
        asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
        powers.lane[i] = power;
    }
    return powers.vector;
#else
    return exponential(distance * AFTER);
#endif
}

INLINE State merge(State a, State b, float4 params)
{
    const floatv rise = b.PEAK - a.PEAK, lesser = power(-absolute(rise), params);
    const intv rises = rise > 0.0f;
    return (State){{rises ? b.PEAK : a.PEAK, rises ? a.TOTAL * lesser + b.TOTAL : b.TOTAL * lesser + a.TOTAL}};
}

INLINE State conclude(State state, float4 params)
{
    const floatv total = state.PEAK == INFINITY ? NAN : state.TOTAL;
    return (State){{state.PEAK, IS_LOG ? log(total) : 1.0f / total}};
}

INLINE floatv map(floatv x, State state, float4 params)
{
    const floatv distance = x * BEFORE - state.PEAK;
    return IS_LOG ? distance * AFTER - state.TOTAL : power(distance, params) * state.TOTAL;
}

#include "fold.h"
