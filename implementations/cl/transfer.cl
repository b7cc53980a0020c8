// Copies one element between arrays of any strides. `axes` holds, last axis first, each length
// and its stride in bytes in the source and in the destination.
kernel void copy_strided(global const uchar *src, long src_offset, global uchar *dst, long dst_offset,
                         constant long *axes, int rank, int element_bytes, long count)
{
    long index = get_global_id(0);
    if (index >= count)
        return;
    for (int axis = 0; axis < rank; axis++, axes += 3) {
        src_offset += index % axes[0] * axes[1];
        dst_offset += index % axes[0] * axes[2];
        index /= axes[0];
    }
    for (int i = 0; i < element_bytes; i++)
        dst[dst_offset + i] = src[src_offset + i];
}
