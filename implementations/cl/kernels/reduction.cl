// One of SUM, SQUARES, PRODUCT, EXTREME and PLACE is defined, and INTEGERS for int32.
// params.x is 1 to divide by the length (and for SQUARES then take the root), or -1 to seek the minimum.
#if defined(INTEGERS) && defined(SUM)
#define FIELD long
#define MASK long
#elif defined(INTEGERS) && (defined(SQUARES) || defined(PRODUCT))
#define FIELD uint // which wraps
#elif defined(INTEGERS)
#define FIELD int
#endif
#ifdef PLACE
#define FIELDS 2
#endif
#include "lanes.h"

#define VALUE field[0]
typedef VECTOR(FIELD) Field;

#ifdef INTEGERS
#define VALUES(batch, k, quantization) CONVERT(FIELD, UNPACK(int, batch.block[k]))
#define STORED(v, quantization) AS(int, CONVERT(uint, v))
#define LOWEST INT_MIN
#define ORIENTED(v) ((v) ^ -(params.x < 0))
#else
#define STORED(v, quantization) FROM_REAL(TYPE, v, quantization)
#define LOWEST (-INFINITY)
#define ORIENTED(v) ((v) * params.x)
#endif

#ifdef PLACE
#define RESULT int
#define INDEX(state) AS(int, state.field[1])

// Index 0 survives only where nothing beats the lowest value, and is then the first of the ties.
INLINE State empty(float4 params) { return (State){{(Field)LOWEST, (Field)0}}; }

INLINE State single(Field x, intv index, float4 params) { return (State){{ORIENTED(x), AS(FIELD, index)}}; }

INLINE intv beats(Field x, Field best) { return !(x <= best) && best == best; }

INLINE State chosen(intv wins, State winner, State holder)
{
    return (State){{wins ? winner.VALUE : holder.VALUE, AS(FIELD, wins ? INDEX(winner) : INDEX(holder))}};
}

#define APPEND(a, b, params) chosen(beats(b.VALUE, a.VALUE), b, a)

INLINE State merge(State a, State b, float4 params)
{
    const intv earlier = INDEX(b) < INDEX(a);
    return chosen(beats(b.VALUE, a.VALUE) | (earlier & ~beats(a.VALUE, b.VALUE)), b, a);
}

INLINE intv result(State state, long length, float4 params, Quantization quantization) { return INDEX(state); }

#else
#define RESULT ELEMENT

#if defined(EXTREME)
#define NEUTRAL LOWEST
#define TERM(x) ORIENTED(x)
#define COMBINED(a, b) (b != b ? b : MAX(a, b))
#define FINISHED(total) ORIENTED(total)
#elif defined(PRODUCT)
#define NEUTRAL 1
#define TERM(x) (x)
#define COMBINED(a, b) (a * b)
#define FINISHED(total) (total)
#else
#define NEUTRAL 0
#define COMBINED(a, b) (a + b)
#ifdef SQUARES
#define TERM(x) (x * x)
#else
#define TERM(x) (x)
#endif
#ifdef INTEGERS
#define FINISHED(total) (params.x > 0 ? total / (FIELD)length : total)
#elif defined(SQUARES)
#define FINISHED(total) (params.x > 0 ? sqrt(total / (float)length) : total)
#else
#define FINISHED(total) (params.x > 0 ? divide_exactly(total, (float)length) : total)
#endif
#endif

INLINE State empty(float4 params) { return (State){{(Field)NEUTRAL}}; }

INLINE State single(Field x, intv index, float4 params) { return (State){{TERM(x)}}; }

INLINE State merge(State a, State b, float4 params) { return (State){{COMBINED(a.VALUE, b.VALUE)}}; }

INLINE VECTOR(RESULT) result(State state, long length, float4 params, Quantization quantization)
{
    return STORED(FINISHED(state.VALUE), quantization);
}
#endif

#include "fold.h"
