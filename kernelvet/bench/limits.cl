// What a device can do at best: copy, and multiply-add in registers.

kernel void copy(global const uint4* src, global uint4* dst, ulong count) {
    const size_t i = get_global_id(0);
    if (i < count) dst[i] = src[i];
}

// CHAINS independent sums hide the latency of each step.
kernel void multiply_add(global float* dst, float factor) {
    float sums[CHAINS], total = 0;
    #pragma unroll
    for (int k = 0; k < CHAINS; k++) sums[k] = get_local_id(0) + k;
    #pragma unroll 16
    for (int step = 0; step < STEPS; step++) {
        #pragma unroll
        for (int k = 0; k < CHAINS; k++) sums[k] = fma(sums[k], factor, factor);
    }
    #pragma unroll
    for (int k = 0; k < CHAINS; k++) total += sums[k];
    dst[get_global_id(0)] = total;
}
