// A row of a window is one stretch of the descriptor. A work-group shares it out, for a tile of windows.
#include "tensor.h"
#include "marks.h"

#define EACH_TILE_ROW(i) UNROLL for (int i = 0; i < TILE_ROWS; i++)
#define EACH_TILE_COL(j) UNROLL for (int j = 0; j < TILE_COLS; j++)
#define TILE_COLS (KV_CPU ? CPU_TILE_COLS : GPU_TILE_COLS)

// `step_x` and `pitch` count floats, and `length` is that of a window's row.
kernel void score(INPUT(float, descriptor), INPUT(float, weights), global float *scores, MARKS, float threshold,
                  int rows, int cols, int span, int length, int step_y, int step_x, int pitch)
{
    local float partial[TILE_ROWS * TILE_COLS][GROUP_ROOM == 1 ? 1 : MAX_GROUP + 1];
    const int item = get_local_id(0), items = get_local_size(0);
    const int y = get_group_id(1) * TILE_ROWS, x = get_group_id(0) * TILE_COLS;
    const int block_rows = (MIN(TILE_ROWS, rows - y) - 1) * step_y + span;
    floatv totals[TILE_ROWS][TILE_COLS] = {0};
    for (int k = item * LANES; k < length; k += items * LANES) {
        global const float *line = ROW(descriptor, 0) + (long)y * step_y * pitch + k, *model = ROW(weights, 0) + k;
        const int count = KV_CPU ? length - k : LANES;
        for (int row = 0; row < block_rows; row++, line += pitch) {
            floatv features[TILE_COLS];
            EACH_TILE_COL(j) features[j] = LOAD(float, line + MIN(x + j, cols - 1) * step_x, count);
            EACH_TILE_ROW(i) {
                const uint within = row - (uint)i * step_y;
                const floatv factors = within < span ? LOAD(float, model + within * length, count) : 0;
                EACH_TILE_COL(j) totals[i][j] += features[j] * factors;
            }
        }
    }
    EACH_TILE_ROW(i) EACH_TILE_COL(j) {
        float_lanes total = {totals[i][j]};
        UNROLL for (int width = LANES / 2; width; width /= 2)
            UNROLL for (int k = 0; k < width; k++) total.lane[k] += total.lane[k + width];
        partial[i * TILE_COLS + j][item] = total.lane[0];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int window = item; window < TILE_ROWS * TILE_COLS; window += items) {
        const int at_y = y + window / TILE_COLS, at_x = x + window % TILE_COLS;
        float total = ROW(weights, 0)[span * length];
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
