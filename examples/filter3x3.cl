/* A 3x3 convolution that makes 16 pixels in each work-item and replicates the border. */
__kernel void filter3x3(__global const uchar *src, __constant short *matrix, __global uchar *dst,
                        int height, int width, int divisor)
{
    const int x = 16 * get_global_id(0), y = get_global_id(1);
    int16 sum = 0;
    for (int i = 0; i < 3; i++) {
        __global const uchar *row = src + clamp(y + i - 1, 0, height - 1) * width;
        uchar pixels[18];
        pixels[0] = row[max(x - 1, 0)];
        vstore16(vload16(0, row + x), 0, pixels + 1);
        pixels[17] = row[min(x + 16, width - 1)];
        for (int j = 0; j < 3; j++)
            sum += matrix[3 * i + j] * convert_int16(vload16(0, pixels + j));
    }
    vstore16(convert_uchar16_sat(sum / divisor), 0, dst + y * width + x);
}
