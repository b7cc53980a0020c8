// `summarize` reduces each share to 16 bytes, and `combine` those to the results.
#include "shares.h"

#ifndef FLOAT_PIXELS

DEFINE_GROUP_REDUCE(sum_of_group, ulong2, ADD)

// The sums of the pixels and of their squares. shares.py leaves a work-item few enough vectors for uint.
kernel void summarize(SHARED_IMAGE(src), global ulong2 *partials)
{
    local ulong2 scratch[GROUP_ROOM];
    ulong2 sums = 0;
    uintv pixels = 0, squares = 0;
    FOR_EACH_SHARED(at) {
        const ushortv v = CONVERT(ushort, VECTOR_AT(src, at));
        pixels += CONVERT(uint, v);
        squares += CONVERT(uint, v * v);
    }
    FOLD_LANES(sums.x, ADD, uint, pixels);
    FOLD_LANES(sums.y, ADD, uint, squares);
    sums = sum_of_group(sums, scratch);
    if (get_local_id(0) == 0)
        partials[get_group_id(0)] = sums;
}

kernel void combine(global const ulong2 *partials, uint count, uint size, OUTPUT(float, mean),
                    OUTPUT(float, stddev))
{
    local ulong2 scratch[GROUP_ROOM];
    ulong2 sums = 0;
    FOR_EACH_PARTIAL(i, count) sums += partials[i];
    sums = sum_of_group(sums, scratch);
    // Measured from the whole number nearest to the mean, the sums are still exact, and cannot cancel.
    const long centre = (sums.x + size / 2) / size, excess = sums.x - centre * size;
    const long squares = sums.y - centre * (sums.x + excess);
    const float shift = (float)excess / size;
    if (get_local_id(0) == 0) {
        *ROW(mean, 0) = centre + shift;
        *ROW(stddev, 0) = sqrt((float)squares / size - shift * shift);
    }
}

#else

// Both kernels make two passes. The first is a survey: it finds a centre near the mean, and a power of two
// that brings the values near 1. The second sums the scaled deviations, which neither cancel nor overflow.
typedef float4 Survey;  // The sum times SHRINK, the least value, the greatest, and the count.
#define SHRINK 0x1p-32f
#define NOTHING_SURVEYED ((Survey)(0, INFINITY, -INFINITY, 0))

INLINE Survey joined(Survey a, Survey b)
{
    return (Survey)(a.x + b.x, min(a.y, b.y), max(a.z, b.z), a.w + b.w);
}

DEFINE_GROUP_REDUCE(survey_of_group, Survey, joined)
DEFINE_GROUP_REDUCE(sum_of_group, float2, ADD)

INLINE float centre_of(Survey survey) { return clamp(survey.x / survey.w / SHRINK, survey.y, survey.z); }

// Both this and its reciprocal are normal numbers.
INLINE float scale_of(Survey survey)
{
    const int exponent = as_int(max(fabs(survey.y), fabs(survey.z))) >> 23;
    return as_float(clamp(254 - exponent, 2, 252) << 23);
}

// The mean and the standard deviation, from the sums of the scaled deviations and of their squares.
INLINE float2 moments_of(Survey survey, float2 sums)
{
    const float2 means = sums / survey.w;
    const float scale = scale_of(survey), deviation = sqrt(max(means.y - means.x * means.x, 0.0f)) / scale;
    return (float2)((centre_of(survey) * scale + means.x) / scale, min(deviation, FLT_MAX));
}

// A partial result is a mean, a standard deviation, an unused lane, and a count.
kernel void summarize(SHARED_IMAGE(src), global float4 *partials)
{
    local Survey surveys[GROUP_ROOM];
    local float2 scratch[GROUP_ROOM];
    Survey survey = NOTHING_SURVEYED;
    floatv sum = 0, least = INFINITY, greatest = -INFINITY, squares = 0;
    FOR_EACH_SHARED(at) {
        const floatv v = VECTOR_AT(src, at), whole = padded(v, LANES_AT(at), v.s0);
        sum += v * SHRINK;
        least = MIN(least, whole);
        greatest = MAX(greatest, whole);
        survey.w += LANES_AT(at);
    }
    FOLD_LANES(survey.x, ADD, float, sum);
    FOLD_LANES(survey.y, min, float, least);
    FOLD_LANES(survey.z, max, float, greatest);
    survey = survey_of_group(survey, surveys);

    const float centre = centre_of(survey), scale = scale_of(survey);
    sum = 0;
    FOR_EACH_SHARED(at) {
        const floatv deviation = padded(VECTOR_AT(src, at), LANES_AT(at), centre) * scale - centre * scale;
        sum += deviation;
        squares += deviation * deviation;
    }
    float2 sums = 0;
    FOLD_LANES(sums.x, ADD, float, sum);
    FOLD_LANES(sums.y, ADD, float, squares);
    sums = sum_of_group(sums, scratch);
    if (get_local_id(0) == 0)
        partials[get_group_id(0)] = (float4)(moments_of(survey, sums), 0, survey.w);
}

kernel void combine(global const float4 *partials, uint count, uint size, OUTPUT(float, mean),
                    OUTPUT(float, stddev))
{
    local Survey surveys[GROUP_ROOM];
    local float2 scratch[GROUP_ROOM];
    Survey survey = NOTHING_SURVEYED;
    FOR_EACH_PARTIAL(i, count) {
        const float4 part = partials[i];
        const float2 range = clamp(part.x + (float2)(-part.y, part.y), -FLT_MAX, FLT_MAX);
        survey = joined(survey, (Survey)(part.x * SHRINK * part.w, range, part.w));
    }
    survey = survey_of_group(survey, surveys);

    const float centre = centre_of(survey), scale = scale_of(survey);
    float2 sums = 0;
    FOR_EACH_PARTIAL(i, count) {
        const float4 part = partials[i];
        const float deviation = part.x * scale - centre * scale, within = part.y * scale;
        sums += part.w * (float2)(deviation, deviation * deviation + within * within);
    }
    const float2 moments = moments_of(survey, sum_of_group(sums, scratch));
    if (get_local_id(0) == 0) {
        *ROW(mean, 0) = moments.x;
        *ROW(stddev, 0) = moments.y;
    }
}

#endif
