// A vector as 32-bit words, in which form a GPU moves 16 bytes with one instruction.
#include "vector.h"

// WORDS(n): the type that holds LANES elements of n bytes.
#define WORDS(bytes) PASTE(WORDS_##bytes##_, LANES)
#define WORDS_1_1 uchar
#define WORDS_1_2 ushort
#define WORDS_1_4 uint
#define WORDS_1_8 uint2
#define WORDS_1_16 uint4
#define WORDS_2_1 ushort
#define WORDS_2_2 uint
#define WORDS_2_4 uint2
#define WORDS_2_8 uint4
#define WORDS_2_16 uint8
#define WORDS_4_1 uint
#define WORDS_4_2 uint2
#define WORDS_4_4 uint4
#define WORDS_4_8 uint8
#define WORDS_4_16 uint16

// keep_TYPE(v) is v. It stops NVIDIA's compiler from turning an access back into narrow elements.
#define keep_uchar(v) (v)
#define keep_ushort(v) (v)
INLINE uint keep_uint(uint v)
{
#if KV_PTX
    asm("" : "+r"(v));
#endif
    return v;
}
INLINE uint2 keep_uint2(uint2 v) { return (uint2)(keep_uint(v.lo), keep_uint(v.hi)); }
INLINE uint4 keep_uint4(uint4 v) { return (uint4)(keep_uint2(v.lo), keep_uint2(v.hi)); }
INLINE uint8 keep_uint8(uint8 v) { return (uint8)(keep_uint4(v.lo), keep_uint4(v.hi)); }
INLINE uint16 keep_uint16(uint16 v) { return (uint16)(keep_uint8(v.lo), keep_uint8(v.hi)); }
