// fully_connected with so few rows that a tile would be mostly empty. A group sums one output of one row.
#include "group.h"
#include "product.h"

DEFINE_GROUP_REDUCE(sum_of_group, SUM, ADD)

kernel void dot_products(Product p, INPUT(ELEMENT, src), INPUT(ELEMENT, weights), RESULT_PARAMETERS)
{
    local SUM scratch[GROUP_ROOM];
    const uint row = get_group_id(0) % p.y.outputs, output = get_group_id(0) / p.y.outputs;
    int_lanes numbers;
    UNROLL for (int i = 0; i < LANES; i++) numbers.lane[i] = i;
    sum_lanes sums = {(sumv)0};
    for (long k = get_local_id(0) * LANES; k < p.channels; k += get_local_size(0) * LANES) {
        const int count = p.channels - k;
        const BLOCK(ELEMENT) x = LOAD_BLOCK(ELEMENT, ROW(src, row) + k, count);
        const BLOCK(ELEMENT) w = LOAD_BLOCK(ELEMENT, STREAM(ROW(weights, output) + k), count);
        const sumv more = MULTIPLY_ADD(WIDEN(src, UNPACK(ELEMENT, x)), WIDEN(weights, UNPACK(ELEMENT, w)), sums.vector);
        sums.vector = numbers.vector < count ? more : sums.vector;
    }
    SUM sum = 0;
    UNROLL for (int i = 0; i < LANES; i++) sum += sums.lane[i];
    sum = sum_of_group(sum, scratch);
    if (get_local_id(0) == 0)
        store_result(finished((sumv)sum, row, output, 1, p, RESULT), dst_offset + row * dst_pitch + output, 1, RESULT);
}
