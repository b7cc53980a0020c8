// The activation functions. A program applies ACTIVATION(x, a, b), which activation.py names in a build option.
#include "functions.h"

// x times a gate that may be 0 where x is infinite.
INLINE floatv gated(floatv x, floatv gate) { return gate == 0.0f ? gate : x * gate; }

INLINE floatv activation_logistic(floatv x, float a, float b)
{
    const floatv small = exponential(-absolute(x));
    return divide_moderate(x < 0.0f ? small : 1.0f, 1.0f + small);
}

INLINE floatv activation_tanh(floatv x, float a, float b)
{
    const floatv z = b * x, e = expm1_nonpositive(-2.0f * absolute(z));
    return a * divide_moderate(z < 0.0f ? e : -e, 2.0f + e);
}

// identity, relu, bounded_relu and lu_bounded_relu: the host supplies the bounds that they imply.
INLINE floatv activation_clamp(floatv x, float a, float b) { return CLAMP(x, b, a); }

INLINE floatv activation_leaky_relu(floatv x, float a, float b) { return x > 0.0f ? x : a * x; }

INLINE floatv activation_soft_relu(floatv x, float a, float b)
{
    return MAX(x, 0.0f) + log1p_unit(exponential(-absolute(x)));
}

INLINE floatv activation_elu(floatv x, float a, float b) { return x > 0.0f ? x : a * expm1_nonpositive(x); }

INLINE floatv activation_abs(floatv x, float a, float b) { return absolute(x); }

INLINE floatv activation_square(floatv x, float a, float b) { return x * x; }

INLINE floatv activation_sqrt(floatv x, float a, float b) { return sqrt(x); }

INLINE floatv activation_linear(floatv x, float a, float b) { return fma(x, (floatv)a, (floatv)b); }

INLINE floatv activation_hard_swish(floatv x, float a, float b)
{
    return gated(x, CLAMP(x + 3.0f, 0.0f, 6.0f) * (1.0f / 6.0f));
}

INLINE floatv activation_swish(floatv x, float a, float b) { return gated(x, activation_logistic(a * x, a, b)); }

INLINE floatv activation_gelu(floatv x, float a, float b)
{
    const floatv tail = normal_tail(absolute(x));
    return gated(x, x < 0.0f ? tail : 1.0f - tail);
}
