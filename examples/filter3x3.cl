/* A 3x3 convolution that makes 16 pixels in each work-item and replicates the border. */
__kernel void filter3x3(__global const uchar *src, __constant short *matrix, __global uchar *dst,
                        int height, int width, int divisor)
{
    const int x = 16 * get_global_id(0), y = get_global_id(1);
    int16 sum = 0;
    for (int i = 0; i < 3; i++) {
        __global const uchar *row = src + clamp(y + i - 1, 0, height - 1) * width;
        const int16 middle = convert_int16(vload16(0, row + x));
        const int before = row[max(x - 1, 0)], after = row[min(x + 16, width - 1)];
        sum += matrix[3 * i] * (int16)(before, middle.lo, middle.s89ab, middle.scde);
        sum += matrix[3 * i + 1] * middle;
        sum += matrix[3 * i + 2] * (int16)(middle.s123, middle.s4567, middle.hi, after);
    }
    vstore16(convert_uchar16_sat(sum / divisor), 0, dst + y * width + x);
}
