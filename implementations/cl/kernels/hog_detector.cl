// A row of a window is one stretch of the descriptor. A work-group shares it out, for a tile of windows.
#include "tensor.h"
#include "marks.h"

#define TILE 4
#define EACH_OF_TILE(i) UNROLL for (int i = 0; i < TILE; i++)
#define MAX_GROUP 128

// `step_x` and `pitch` count floats, and `length` is that of a window's row.
kernel void score(INPUT(float, descriptor), INPUT(float, weights), global float *scores, MARKS, float threshold,
                  int rows, int cols, int span, int length, int step_y, long step_x, long pitch)
{
    local float partial[TILE * TILE][MAX_GROUP + 1];
    const int item = get_local_id(0), items = get_local_size(0), y = get_group_id(1) * TILE, x = get_group_id(0) * TILE;
    const int last = MIN(y + TILE, rows) - 1;
    floatv totals[TILE][TILE] = {0};
    for (long row = (long)y * step_y; row < (long)last * step_y + span; row++)
        for (int k = item * LANES; k < length; k += items * LANES) {
            floatv features[TILE];
            EACH_OF_TILE(j) features[j] = LOAD(float, ROW(descriptor, 0) + row * pitch + MIN(x + j, cols - 1) * step_x + k, length - k);
            EACH_OF_TILE(i) {
                const ulong within = row - (long)(y + i) * step_y;
                if (within < span) {
                    const floatv factors = LOAD(float, ROW(weights, 0) + within * length + k, length - k);
                    EACH_OF_TILE(j) totals[i][j] += features[j] * factors;
                }
            }
        }
    EACH_OF_TILE(i) EACH_OF_TILE(j) {
        float_lanes total = {totals[i][j]};
        UNROLL for (int width = LANES / 2; width; width /= 2)
            UNROLL for (int k = 0; k < width; k++) total.lane[k] += total.lane[k + width];
        partial[i * TILE + j][item] = total.lane[0];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int window = item; window < TILE * TILE; window += items) {
        const int at_y = y + window / TILE, at_x = x + window % TILE;
        float total = ROW(weights, 0)[(long)span * length];
        for (int other = 0; other < items; other++)
            total += partial[window][other];
        if (at_y < rows && at_x < cols && total > threshold) {
            scores[at_y * cols + at_x] = total;
            mark(bits, counts, at_y * cols + at_x);
        }
    }
}

kernel void list_boxes(LISTED, global const float *scores, int cols, int4 stride_and_size, int count,
                       global int4 *boxes, global float *listed)
{
    FOR_EACH_LISTED(index, rank)
        if (rank < count) {
            boxes[rank] = (int4)(index / cols, index % cols, 1, 1) * stride_and_size;
            listed[rank] = scores[index];
        }
}
