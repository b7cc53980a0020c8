// Vectors of LANES elements (floatv, ucharv, ...): the one width at which a program computes.
//
// A program sets CPU_LANES and GPU_LANES by build options. Past 16 lanes, which only CPU devices
// allow, OpenCL's built-in functions do not apply: use operators and the macros here.

#ifndef CPU_LANES
#define CPU_LANES 16
#endif
#ifndef GPU_LANES
#define GPU_LANES 4
#endif
#if KV_CPU
#define LANES CPU_LANES
#else
#define LANES GPU_LANES
#endif

#ifdef KV_SIMULATED
// Oclgrind cannot run what LLVM leaves behind when it inlines a function that returns a structure.
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("nounroll")
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#define VECTOR(T) PASTE(T, v)

// WIDE(name) is a built-in at this width: WIDE(vload) is vload16 or vload4.
#if LANES == 1
#define WIDE(name) name
#define FIRST_LANE(v) (v)
#else
#define WIDE(name) PASTE(name, LANES)
#define FIRST_LANE(v) (v).s0
#endif

// CONVERT(T, v) converts each lane as a C cast does; AS(T, v) reinterprets its bits.
#if KV_CPU && LANES > 1
#define DEFINE_VECTOR(T) typedef T T##v __attribute__((ext_vector_type(LANES)));
#define CONVERT(T, v) __builtin_convertvector(v, VECTOR(T))
#define AS(T, v) __builtin_astype(v, VECTOR(T))
#else
#define DEFINE_VECTOR(T) typedef WIDE(T) T##v;
#define CONVERT(T, v) WIDE(PASTE(convert_, T))(v)
#define AS(T, v) WIDE(PASTE(as_, T))(v)
#endif

DEFINE_VECTOR(uchar)
DEFINE_VECTOR(char)
DEFINE_VECTOR(ushort)
DEFINE_VECTOR(short)
DEFINE_VECTOR(uint)
DEFINE_VECTOR(int)
DEFINE_VECTOR(ulong)
DEFINE_VECTOR(long)
DEFINE_VECTOR(float)

// Adding it rounds a small float to the nearest even integer, which then sits in the low bits of the sum.
#define ROUNDER 0x1.8p23f

// A NaN in the first operand stays. A scalar operand must have the type of the lanes.
#define MIN(a, b) ((b) < (a) ? (b) : (a))
#define MAX(a, b) ((a) < (b) ? (b) : (a))
#define CLAMP(v, low, high) MIN(MAX(v, low), high)

// Whether a comparison holds in any lane, for lanes of 32 bits. PoCL's any() tests them one by one.
#if LANES == 1
#define ANY(comparison) (comparison)
#elif KV_CPU && __clang_major__ >= 14
#define ANY(comparison) (__builtin_reduce_or(comparison) != 0)
#else
#define ANY(comparison) any(comparison)
#endif
