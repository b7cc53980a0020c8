// Along, a lane is one plane; across, it is all of one channel.
#include "activation.h"
#include "lanes.h"

INLINE floatv of_channels(global const ELEMENT *values, long offset, Share share, long channel, float absent)
{
    if (!values)
        return absent;
    const floatv loaded = LOAD_REAL(TYPE, values + offset + channel, share.along ? 1 : share.width, 0);
    return share.along ? FIRST_LANE(loaded) : loaded;
}

#define OF_CHANNELS(name, absent) of_channels(name, name##_offset, share, channel, absent)

#define DEFINE_NORMALIZATION(name, along, aligned)                                                          \
    kernel void name(INPUT(ELEMENT, src), INPUT(ELEMENT, means), INPUT(ELEMENT, variances),                 \
                     INPUT(ELEMENT, betas), INPUT(ELEMENT, gammas), OUTPUT(ELEMENT, dst), Extent extent,    \
                     long channels, float epsilon, float a, float b)                                        \
    {                                                                                                       \
        const Share share = find_share(along, aligned, extent);                                             \
        const long channel = along ? share.bundle % channels : share.lane;                                  \
        FOR_EACH_BATCH(first, share) {                                                                      \
            Batch batch;                                                                                    \
            load_batch(&batch, ROW(src, 0), share, first);                                                  \
            const floatv mean = OF_CHANNELS(means, 0), beta = OF_CHANNELS(betas, 0);                        \
            const floatv scale = OF_CHANNELS(gammas, 1) * rsqrt(OF_CHANNELS(variances, 0) + epsilon);       \
            STORE_BATCH(ROW(dst, 0), share, first, k,                                                       \
                        ACTIVATION((REALS(batch, k, 0) - mean) * scale + beta, a, b), 0)                    \
        }                                                                                                   \
    }

DEFINE_LANE_KERNELS(DEFINE_NORMALIZATION)
