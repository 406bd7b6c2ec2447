//! AVX-512 with and without VNNI, and AVX2.

use std::arch::x86_64::*;

use super::{Kernel, Simd, intrinsics};

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

pub fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
}

#[target_feature(enable = "avx2,fma")]
pub fn with_avx2<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target features are present.
    unsafe { kernel.run::<Avx2>() }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub fn with_avx512<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target features are present.
    unsafe { kernel.run::<Avx512<false>>() }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
pub fn with_avx512_vnni<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target features are present.
    unsafe { kernel.run::<Avx512<true>>() }
}

struct Avx512<const VNNI: bool>;

impl<const VNNI: bool> Simd for Avx512<VNNI> {
    const LANES: usize = 16;
    const REGISTERS: usize = 32;
    const WEIGHT_OFFSET: u8 = 128;
    const SUMS_PAIRS: bool = !VNNI;
    type Floats = __m512;
    type Ints = __m512i;

    intrinsics! {
        fn splat(value: f32) -> __m512 { _mm512_set1_ps(value) }
        fn load(from: *const f32) -> __m512 { _mm512_loadu_ps(from) }
        fn store(to: *mut f32, values: __m512) { _mm512_storeu_ps(to, values) }
        fn load_first(from: *const f32, count: usize) -> __m512 { _mm512_maskz_loadu_ps(first_bits(count), from) }
        fn store_first(to: *mut f32, values: __m512, count: usize) {
            _mm512_mask_storeu_ps(to, first_bits(count), values)
        }
        fn mul(a: __m512, b: __m512) -> __m512 { _mm512_mul_ps(a, b) }
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 { _mm512_fmadd_ps(a, b, c) }
        fn splat_int(value: i32) -> __m512i { _mm512_set1_epi32(value) }
        fn load_ints(from: *const u8) -> __m512i { _mm512_loadu_si512(from.cast()) }
        fn dot(sums: __m512i, weights: __m512i, inputs: __m512i) -> __m512i {
            if VNNI {
                _mm512_dpbusd_epi32(sums, weights, inputs)
            } else {
                _mm512_add_epi32(sums, _mm512_madd_epi16(_mm512_maddubs_epi16(weights, inputs), _mm512_set1_epi16(1)))
            }
        }
        fn to_floats(values: __m512i) -> __m512 { _mm512_cvtepi32_ps(values) }
        fn prefetch(address: *const u8) { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}

#[inline(always)]
fn first_bits(count: usize) -> u16 {
    ((1u32 << count) - 1) as u16
}

struct Avx2;

impl Simd for Avx2 {
    const LANES: usize = 8;
    const REGISTERS: usize = 16;
    const WEIGHT_OFFSET: u8 = 128;
    const SUMS_PAIRS: bool = true;
    type Floats = __m256;
    type Ints = __m256i;

    intrinsics! {
        fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
        fn load(from: *const f32) -> __m256 { _mm256_loadu_ps(from) }
        fn store(to: *mut f32, values: __m256) { _mm256_storeu_ps(to, values) }
        // Masks are slow on AMD: a masked store takes dozens of cycles.
        fn load_first(from: *const f32, count: usize) -> __m256 {
            if count == 8 { _mm256_loadu_ps(from) } else { _mm256_maskload_ps(from, first_lanes(count)) }
        }
        fn store_first(to: *mut f32, values: __m256, count: usize) {
            if count == 8 { _mm256_storeu_ps(to, values) } else { _mm256_maskstore_ps(to, first_lanes(count), values) }
        }
        fn mul(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 { _mm256_fmadd_ps(a, b, c) }
        fn splat_int(value: i32) -> __m256i { _mm256_set1_epi32(value) }
        fn load_ints(from: *const u8) -> __m256i { _mm256_loadu_si256(from.cast()) }
        fn dot(sums: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
            _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(weights, inputs), _mm256_set1_epi16(1)))
        }
        fn to_floats(values: __m256i) -> __m256 { _mm256_cvtepi32_ps(values) }
        fn prefetch(address: *const u8) { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn first_lanes(count: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}
