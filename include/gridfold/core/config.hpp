// The annotations that let one function serve g++ and nvcc.
#pragma once

#ifdef __CUDACC__
#define GRIDFOLD_HD __host__ __device__
#define GRIDFOLD_INLINE __host__ __device__ __forceinline__
#else
#define GRIDFOLD_HD
#define GRIDFOLD_INLINE inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define GRIDFOLD_UNROLL _Pragma("unroll")
#define GRIDFOLD_NO_UNROLL _Pragma("unroll 1")
#else
#define GRIDFOLD_UNROLL
#define GRIDFOLD_NO_UNROLL
#endif

// Precedes a template for both sides whose arguments may serve only one.
#ifdef __NVCC__
#define GRIDFOLD_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define GRIDFOLD_EITHER_SIDE
#endif

// What the compiled library exports.
#define GRIDFOLD_API __attribute__((visibility("default")))
