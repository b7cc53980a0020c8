// How a tensor reaches a kernel, and how vectors of it are read and written.
#include "vector.h"

// The three arguments into which a pyopencl Array expands. Offset and pitch count elements.
#define INPUT(T, name) global const T *name, long name##_offset, long name##_pitch
#define OUTPUT(T, name) global T *name, long name##_offset, long name##_pitch
#define ROW(name, y) (name + name##_offset + (y) * name##_pitch)

// The first `count` lanes, or all if there are fewer, at any address. Lanes that are not read are 0.
#define LOAD(T, address, count) UNPACK(T, LOAD_BLOCK(T, address, count))
#define STORE(T, address, count, v) PASTE(store_, T)(address, count, v)

// A GPU waits for a load only when its block is unpacked.
#define BLOCK(T) PASTE(T, _block)
#define LOAD_BLOCK(T, address, count) PASTE(load_, T)(address, count)
#define UNPACK(T, block) PASTE(from_, BLOCK(T))(block)
#define PACK(T, v) PASTE(to_, BLOCK(T))(v)

#define IS_ALIGNED(address, bytes) ((size_t)(address) % (bytes) == 0)

// STREAM(address) is the address. A CPU, which prefetches only within a page, also asks for what lies ahead.
#if KV_CPU
#define STREAM(address) (__builtin_prefetch((const char *)((size_t)(address) + 2048)), address)
#else
#define STREAM(address) (address)
#endif

// For kernels that read a tensor roughly in order, and hold too much in registers to hide the wait for memory.
// A GPU asks for what a later group will read, if that lies within the `left` elements from `address` on.
#define GPU_AHEAD_BYTES (2 << 20)
#if KV_PTX
#define READ_AHEAD(address, left)                              \
    if ((left) > GPU_AHEAD_BYTES / (long)sizeof(*(address))) \
        asm volatile("prefetch.global.L2 [%0];" : : "l"((global const char *)(address) + GPU_AHEAD_BYTES))
#else
#define READ_AHEAD(address, left) (void)0
#endif

// A whole vector moves as a BLOCK: unaligned on a CPU, as aligned words on a GPU.
#if KV_CPU
#define DEFINE_BLOCK(T, bytes) typedef T##v T##_block __attribute__((aligned(1)));
#define IS_WHOLE(T, address, count) (count >= LANES)
#define FROM_BLOCK(T, bytes, block) (block)
#define TO_BLOCK(T, bytes, v) (v)
#define EACH_LANE(i, count) ROLLED for (int i = 0; i < count; i++)
#else
#include "words.h"
#define DEFINE_BLOCK(T, bytes) typedef WORDS(bytes) T##_block;
#define IS_WHOLE(T, address, count) (count >= LANES && IS_ALIGNED(address, sizeof(T##v)))
#define FROM_BLOCK(T, bytes, block) AS(T, PASTE(keep_, WORDS(bytes))(block))
#define TO_BLOCK(T, bytes, v) PASTE(keep_, WORDS(bytes))(PASTE(as_, WORDS(bytes))(v))
// Unrolled, so that the lanes stay in registers.
#define EACH_LANE(i, count) UNROLL for (int i = 0; i < LANES; i++) if (i < count)
#endif

// Both paths meet in a block, so that the quick one never handles single lanes.
#define DEFINE_ACCESS(T, bytes)                                                          \
    DEFINE_BLOCK(T, bytes)                                                               \
    typedef union { T##v vector; T lane[LANES]; } T##_lanes;                             \
    INLINE T##v from_##T##_block(T##_block block) { return FROM_BLOCK(T, bytes, block); } \
    INLINE T##_block to_##T##_block(T##v v) { return TO_BLOCK(T, bytes, v); }            \
    INLINE T##_block load_##T(global const T *address, long count)                       \
    {                                                                                    \
        T##_block block;                                                                 \
        if (IS_WHOLE(T, address, count)) {                                               \
            block = *(global const T##_block *)address;                                  \
        } else {                                                                         \
            T##_lanes part = {(T##v)0};                                                  \
            EACH_LANE(i, count) part.lane[i] = address[i];                               \
            block = to_##T##_block(part.vector);                                         \
        }                                                                                \
        return block;                                                                    \
    }                                                                                    \
    INLINE void store_##T(global T *address, long count, T##v v)                         \
    {                                                                                    \
        const T##_block block = to_##T##_block(v);                                       \
        if (IS_WHOLE(T, address, count)) {                                               \
            *(global T##_block *)address = block;                                        \
        } else {                                                                         \
            const T##_lanes part = {from_##T##_block(block)};                            \
            EACH_LANE(i, count) address[i] = part.lane[i];                               \
        }                                                                                \
    }

DEFINE_ACCESS(uchar, 1)
DEFINE_ACCESS(char, 1)
DEFINE_ACCESS(ushort, 2)
DEFINE_ACCESS(short, 2)
DEFINE_ACCESS(uint, 4)
DEFINE_ACCESS(int, 4)
DEFINE_ACCESS(float, 4)
