/* relu, right and wrong in many ways. A row is `cols` floats, and rows are a pitch apart. */
#define TENSORS __global float *src, int src_pitch, __global float *dst, int dst_pitch, int cols
#define X get_global_id(0)
#define Y get_global_id(1)
#define SRC (src + Y * src_pitch)
#define DST (dst + Y * dst_pitch)
#define RELU(x) ((x) < 0 ? 0 : (x))

__kernel void plain(TENSORS) { if (X < cols) DST[X] = RELU(SRC[X]); }

__kernel void vectors_and_tail(TENSORS)
{
    if (4 * X + 4 <= cols) {
        float4 x = vload4(X, SRC);
        vstore4(select(x, (float4)0, x < 0), X, DST);
    } else
        for (int i = 4 * X; i < cols; i++) DST[i] = RELU(SRC[i]);
}

__kernel void through_local_memory(TENSORS)
{
    __local float tile[64];
    int i = get_local_id(0), mirror = get_local_size(0) - 1 - i, x = X - i + mirror;
    tile[mirror] = x < cols ? SRC[x] : 0;
#ifndef NO_BARRIER
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (X < cols) DST[X] = RELU(tile[i]);
}

__kernel void no_tail(TENSORS) { if (X < cols / 4 * 4) DST[X] = RELU(SRC[X]); }
__kernel void one_too_many(TENSORS) { if (X <= cols) DST[X] = RELU(SRC[min((int)X, cols - 1)]); }
__kernel void one_too_early(TENSORS) { if (X < cols) DST[X] = RELU(SRC[X]); if (X + Y == 0) dst[-1] = 0; }
__kernel void swaps_pitches(TENSORS) { if (X < cols) DST[X] = RELU(src[Y * cols + X]); }
__kernel void accumulates(TENSORS) { if (X < cols) DST[X] = 0 * DST[X] + RELU(SRC[X]); }
__kernel void scribbles(TENSORS) { if (X < cols) SRC[X] = DST[X] = RELU(SRC[X]); }
__kernel void drops_nan(TENSORS) { if (X < cols) DST[X] = fmax(SRC[X], 0); }
__kernel void short_index(TENSORS) { if (X < cols) DST[X] = RELU(SRC[(ushort)X]); }
__kernel void overflows(TENSORS) { if (X < cols) DST[X] = SRC[X] < 0 ? 0 : (SRC[X] + fabs(SRC[X])) / 2; }

__kernel void peeks(TENSORS) { if (X < cols) DST[X] = SRC[X + 1] == 1.2345e-30f ? 1 : RELU(SRC[X]); }

__kernel void assumes_64_a_group(TENSORS)
{
    int x = get_group_id(0) * 64 + get_local_id(0);
    if (x < cols) DST[x] = RELU(SRC[x]);
}

__kernel void spins(TENSORS) { while (((volatile __global float *)src)[0] != 12345.678f); }
