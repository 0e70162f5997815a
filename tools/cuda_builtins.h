// Declares what nvcc provides by itself, so that clang-tidy can read the .cu files whatever the
// version of the CUDA toolkit. It is never compiled into the package.
#pragma once

#include <stdlib.h>
// The C library must come first.
#include <cuda_runtime_api.h>
#define __CUDA_RUNTIME_H__
#include <vector_functions.h>

#undef __host__
#undef __device__
#undef __global__
#undef __shared__
#undef __launch_bounds__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

extern const __device__ uint3 threadIdx, blockIdx, blockDim, gridDim;

template <class T>
__device__ T __shfl_xor_sync(unsigned mask, T value, int distance);
template <class T>
__device__ T __shfl_sync(unsigned mask, T value, int lane);
template <class T>
__device__ T __ldg(const T* from);
template <class T>
__device__ T __ldcs(const T* from);
template <class T>
__device__ T __ldcg(const T* from);
template <class T>
__device__ T atomicAdd(T* to, T value);
__device__ unsigned atomicInc(unsigned* to, unsigned most);
__device__ void __threadfence();
__device__ int __any_sync(unsigned mask, int condition);
__device__ void __syncwarp(unsigned mask = 0xFFFFFFFF);
__device__ int min(int a, int b);
__device__ float fmaf(float a, float b, float c);
__device__ float __int_as_float(int bits);
