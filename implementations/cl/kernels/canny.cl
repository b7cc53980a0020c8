// Hysteresis is a union-find over the weak candidates, so its time does not grow with an edge's length
// and the host need not look in between.
#include "polar.h"
#include "sobel_strips.h"

#if SIZE == 7
#define SQUARE long
#define ROOT rounded_long_root
#else
#define SQUARE int
#define ROOT rounded_root
#endif

// Four times the gradient's length, plus its direction in steps of 45 degrees.
kernel void differentiate(EXTENT, INPUT(uchar, src), uchar outside, OUTPUT(KEY, keys), int euclidean)
{
    BEGIN_STRIP;
    typedef VECTOR(SQUARE) squarev;
    FOR_EACH_GRADIENT(y, gx, gy, src, outside) {
        const squarev u = CONVERT(SQUARE, MAX(gx, -gx)), v = CONVERT(SQUARE, MAX(gy, -gy));
        const squarev length = euclidean ? ROOT(u * u + v * v) : u + v;
        // tan(22.5) is the root of 2 less 1, so the gradient is flat if (u + v)^2 < 2 u^2.
        const squarev balance = u * u - v * v, twice = 2 * u * v, diagonal = CONVERT(SQUARE, (gx ^ gy) >> 31 & 2) + 1;
        const squarev direction = twice < balance ? (squarev)0 : twice < -balance ? (squarev)2 : diagonal;
        PUT_STRIP_ROW(KEY, keys, y, CONVERT(KEY, 4 * length + direction));
    }
    END_GRADIENTS
}

#define WEAK 1
#define STRONG 255

// A weak pixel's node is its flat index plus 1. All strong pixels are node 0, and a parent is never greater.
#define NODE(y, col) ((y) * cols + (col) + 1)

kernel void classify(EXTENT, INPUT(KEY, keys), OUTPUT(uchar, dst), global uint *parents, KEY lower, KEY upper, int margin)
{
    BEGIN_STRIP;
    typedef VECTOR(KEY) keyv;
    int_lanes columns;
    UNROLL for (int i = 0; i < LANES; i++) columns.lane[i] = x + i;
    const keyv allowed = CONVERT(KEY, columns.vector >= margin & columns.vector < cols - margin);
    keyv above[3] = {0}, middle[3] = {0}, below[3];
    FOR_EACH_SOURCE_ROW(y, 1) {
        READ_ROW(KEY, below, keys, y, 1, 0);
        if (IS_DUE(y, 1)) {
            const keyv key = middle[1], length = key & (KEY)~3, none = 0;
            const keyv straight = (key & (KEY)2) != none ? MAX(above[1], below[1]) : MAX(middle[0], middle[2]);
            const keyv slanted = (key & (KEY)2) != none ? MAX(above[2], below[0]) : MAX(above[0], below[2]);
            const keyv rival = (key & (KEY)1) != none ? slanted : straight;
            const keyv kind = length > upper ? (keyv)STRONG : (keyv)WEAK;
            const keyv inside = y > margin && y <= rows - margin ? allowed : none;
            const keyv state = (length > MAX(rival, lower) & inside != none) ? kind : none;
            PUT_STRIP_ROW(uchar, dst, y - 1, CONVERT(uchar, state));
            FOR_EACH_MARKED_COLUMN(col, state == (KEY)WEAK, y - 1, 0)
                parents[NODE(y - 1, col)] = NODE(y - 1, col);
        }
        UNROLL for (int j = 0; j < 3; j++) {
            above[j] = middle[j];
            middle[j] = below[j];
        }
    }
}

// Other work-items change the parents meanwhile. NVIDIA and CPUs make a volatile word as good as an atomic one.
#if KV_PTX || KV_CPU
#define READ_SHARED(address) (*(volatile global uint *)(address))
#else
#define READ_SHARED(address) atomic_or(address, 0)
#endif

// Halves the path as it goes.
INLINE uint root_of(global uint *parents, uint node)
{
    for (uint child = 0; node;) {
        const uint parent = READ_SHARED(parents + node);
        if (parent == node)
            break;
        if (child)
            atomic_min(parents + child, parent);
        child = node;
        node = parent;
    }
    return node;
}

INLINE void unite(global uint *parents, uint one, uint other)
{
    while (true) {
        one = root_of(parents, one);
        other = root_of(parents, other);
        const uint low = MIN(one, other), high = MAX(one, other);
        if (low == high || atomic_cmpxchg(parents + high, high, low) == high)
            return;
    }
}

// Weak pixels are few and each waits long for memory, so a work-group lists its own and shares them out.
#define FOR_EACH_WEAK(y, col)                                                                            \
    local uchar2 listed[MAX_STRIP_ROWS * GROUP_COLS];                                                    \
    local int count;                                                                                     \
    const int left = x - get_local_id(0) * LANES;                                                        \
    if (get_local_id(0) == 0)                                                                            \
        count = 0;                                                                                       \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                        \
    for (int row = top; row < bottom; row++)                                                             \
        FOR_EACH_MARKED_COLUMN(at, LOAD(uchar, ROW(dst, row) + x, cols - x) == (uchar)WEAK, row, 0)      \
            listed[atomic_inc(&count)] = (uchar2)(at - left, row - top);                                 \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                 \
    for (int i = get_local_id(0); i < count; i += get_local_size(0))                                     \
        for (int y = top + listed[i].y, col = left + listed[i].x, once = 1; once; once = 0)

kernel void connect(EXTENT, INPUT(uchar, dst), global uint *parents)
{
    BEGIN_STRIP;
    FOR_EACH_WEAK(y, col) {
        uint links = 0;
        UNROLL for (int k = 0; k < 9; k++) {
            const int at_y = y + k / 3 - 1, at_x = col + k % 3 - 1;
            const uchar state = IS_INSIDE(at_y, at_x, 0) ? ROW(dst, at_y)[at_x] : 0;
            links |= state == STRONG ? 1 << 4 : (k < 4 && state == WEAK) << k;
        }
        // Bits 0 to 3 are the weak neighbours before this pixel, and bit 4 is any strong one.
        for (; links; links &= links - 1) {
            const int k = popcount(~links & (links - 1));
            unite(parents, NODE(y, col), k == 4 ? 0 : NODE(y + k / 3 - 1, col + k % 3 - 1));
        }
    }
}

kernel void resolve(EXTENT, OUTPUT(uchar, dst), global uint *parents)
{
    BEGIN_STRIP;
    FOR_EACH_WEAK(y, col) ROW(dst, y)[col] = root_of(parents, NODE(y, col)) ? 0 : STRONG;
}
