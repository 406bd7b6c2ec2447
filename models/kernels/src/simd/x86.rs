//! AVX-512 and AVX2, each with and without VNNI, and AVX-512 with bf16.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Kernel, Simd, TRANSPOSED, intrinsics};

/// The order of 16-bit words that interleaves a vector's two halves.
const INTERLEAVED: [u16; 32] = [
    0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
    31,
];

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

pub fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
}

pub fn has_avx512_vnni() -> bool {
    has_avx512() && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx2,fma,avxvnni")]
pub fn with_avx_vnni<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target features are present.
    unsafe { kernel.run::<Avx2<true>>() }
}

#[target_feature(enable = "avx2,fma")]
pub fn with_avx2<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target features are present.
    unsafe { kernel.run::<Avx2<false>>() }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
pub fn with_avx512<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target features are present.
    unsafe { kernel.run::<Avx512<false, false>>() }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
pub fn with_avx512_vnni<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target features are present.
    unsafe { kernel.run::<Avx512<true, false>>() }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,avx512bf16")]
pub fn with_avx512_bf16<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target features are present.
    unsafe { kernel.run::<Avx512<true, true>>() }
}

struct Avx512<const VNNI: bool, const BF16: bool>;

impl<const VNNI: bool, const BF16: bool> Simd for Avx512<VNNI, BF16> {
    const LANES: usize = 16;
    const REGISTERS: usize = 32;
    const WEIGHT_OFFSET: u8 = 128;
    const SUMS_PAIRS: bool = !VNNI;
    const HAS_BF16: bool = BF16;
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
        fn add(a: __m512, b: __m512) -> __m512 { _mm512_add_ps(a, b) }
        fn sub(a: __m512, b: __m512) -> __m512 { _mm512_sub_ps(a, b) }
        fn mul(a: __m512, b: __m512) -> __m512 { _mm512_mul_ps(a, b) }
        fn max(a: __m512, b: __m512) -> __m512 { _mm512_max_ps(a, b) }
        fn low_bits_as_exponent(values: __m512) -> __m512 {
            _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(values)))
        }
        fn zero_where_under(values: __m512, tested: __m512, limit: __m512) -> __m512 {
            _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_NLT_UQ>(tested, limit), values)
        }
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 { _mm512_fmadd_ps(a, b, c) }
        fn swap(values: __m512, distance: usize) -> __m512 {
            match distance {
                1 => _mm512_permute_ps::<0b10_11_00_01>(values),
                2 => _mm512_permute_ps::<0b01_00_11_10>(values),
                4 => _mm512_shuffle_f32x4::<0b10_11_00_01>(values, values),
                _ => _mm512_shuffle_f32x4::<0b01_00_11_10>(values, values),
            }
        }
        fn widen(pairs: __m512, is_odd: bool) -> __m512 {
            let pairs = _mm512_castps_si512(pairs);
            let odd = _mm512_and_si512(pairs, _mm512_set1_epi32(!0xFFFF));
            _mm512_castsi512_ps(if is_odd { odd } else { _mm512_slli_epi32::<16>(pairs) })
        }
        fn pair_neighbours(low: __m512, high: __m512) -> __m512 {
            transmute::<__m512bh, __m512>(_mm512_cvtne2ps_pbh(high, low))
        }
        fn pair_lanes(even: __m512, odd: __m512) -> __m512 {
            let halves = _mm512_castps_si512(Self::pair_neighbours(even, odd));
            _mm512_castsi512_ps(_mm512_permutexvar_epi16(_mm512_loadu_si512(INTERLEAVED.as_ptr().cast()), halves))
        }
        fn dot_pairs(sums: __m512, a: __m512, b: __m512) -> __m512 {
            _mm512_dpbf16_ps(sums, transmute::<__m512, __m512bh>(a), transmute::<__m512, __m512bh>(b))
        }
        fn splat_int(value: i32) -> __m512i { _mm512_set1_epi32(value) }
        fn load_ints(from: *const u8) -> __m512i { _mm512_loadu_si512(from.cast()) }
        fn store_ints(to: *mut u8, values: __m512i) { _mm512_storeu_si512(to.cast(), values) }
        fn store_transposed(to: *mut u8, stride: usize, values: __m512i) {
            let values = Self::look_up(values, Self::load_table(TRANSPOSED.as_ptr()));
            _mm_storeu_si128(to.cast(), _mm512_castsi512_si128(values));
            _mm_storeu_si128(to.add(stride).cast(), _mm512_extracti32x4_epi32::<1>(values));
            _mm_storeu_si128(to.add(2 * stride).cast(), _mm512_extracti32x4_epi32::<2>(values));
            _mm_storeu_si128(to.add(3 * stride).cast(), _mm512_extracti32x4_epi32::<3>(values))
        }
        fn xor(a: __m512i, b: __m512i) -> __m512i { _mm512_xor_si512(a, b) }
        fn nibbles(bytes: __m512i) -> [__m512i; 2] {
            let mask = _mm512_set1_epi8(15);
            [_mm512_and_si512(bytes, mask), _mm512_and_si512(_mm512_srli_epi16::<4>(bytes), mask)]
        }
        fn load_table(from: *const u8) -> __m512i { _mm512_broadcast_i32x4(_mm_loadu_si128(from.cast())) }
        fn look_up(table: __m512i, nibbles: __m512i) -> __m512i { _mm512_shuffle_epi8(table, nibbles) }
        fn look_up_either(tables: [__m512i; 2], nibbles: __m512i, flags: __m512i, bit: i32) -> __m512i {
            let is_second = _mm512_test_epi8_mask(flags, _mm512_set1_epi8((1u8 << bit) as i8));
            _mm512_mask_shuffle_epi8(Self::look_up(tables[0], nibbles), is_second, tables[1], nibbles)
        }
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

struct Avx2<const VNNI: bool>;

impl<const VNNI: bool> Simd for Avx2<VNNI> {
    const LANES: usize = 8;
    const REGISTERS: usize = 16;
    const WEIGHT_OFFSET: u8 = 128;
    const SUMS_PAIRS: bool = !VNNI;
    const PATCH_ROWS: usize = if VNNI { 6 } else { 4 };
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
        fn add(a: __m256, b: __m256) -> __m256 { _mm256_add_ps(a, b) }
        fn sub(a: __m256, b: __m256) -> __m256 { _mm256_sub_ps(a, b) }
        fn mul(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn max(a: __m256, b: __m256) -> __m256 { _mm256_max_ps(a, b) }
        fn low_bits_as_exponent(values: __m256) -> __m256 {
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(values)))
        }
        fn zero_where_under(values: __m256, tested: __m256, limit: __m256) -> __m256 {
            _mm256_and_ps(_mm256_cmp_ps::<_CMP_NLT_UQ>(tested, limit), values)
        }
        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 { _mm256_fmadd_ps(a, b, c) }
        fn swap(values: __m256, distance: usize) -> __m256 {
            match distance {
                1 => _mm256_permute_ps::<0b10_11_00_01>(values),
                2 => _mm256_permute_ps::<0b01_00_11_10>(values),
                _ => _mm256_permute2f128_ps::<1>(values, values),
            }
        }
        fn widen(pairs: __m256, is_odd: bool) -> __m256 {
            let pairs = _mm256_castps_si256(pairs);
            // Two shifts need no register for a mask.
            let half = if is_odd { _mm256_srli_epi32::<16>(pairs) } else { pairs };
            _mm256_castsi256_ps(_mm256_slli_epi32::<16>(half))
        }
        fn splat_int(value: i32) -> __m256i { _mm256_set1_epi32(value) }
        fn load_ints(from: *const u8) -> __m256i { _mm256_loadu_si256(from.cast()) }
        fn store_ints(to: *mut u8, values: __m256i) { _mm256_storeu_si256(to.cast(), values) }
        fn store_transposed(to: *mut u8, stride: usize, values: __m256i) {
            let values = Self::look_up(values, Self::load_table(TRANSPOSED.as_ptr()));
            _mm256_storeu2_m128i(to.add(stride).cast(), to.cast(), values)
        }
        fn xor(a: __m256i, b: __m256i) -> __m256i { _mm256_xor_si256(a, b) }
        fn nibbles(bytes: __m256i) -> [__m256i; 2] {
            let mask = _mm256_set1_epi8(15);
            [_mm256_and_si256(bytes, mask), _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), mask)]
        }
        fn load_table(from: *const u8) -> __m256i { _mm256_broadcastsi128_si256(_mm_loadu_si128(from.cast())) }
        fn look_up(table: __m256i, nibbles: __m256i) -> __m256i { _mm256_shuffle_epi8(table, nibbles) }
        fn look_up_either(tables: [__m256i; 2], nibbles: __m256i, flags: __m256i, bit: i32) -> __m256i {
            let is_second = _mm256_sll_epi16(flags, _mm_cvtsi32_si128(7 - bit));
            _mm256_blendv_epi8(Self::look_up(tables[0], nibbles), Self::look_up(tables[1], nibbles), is_second)
        }
        fn dot(sums: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
            if VNNI {
                _mm256_dpbusd_avx_epi32(sums, weights, inputs)
            } else {
                _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(weights, inputs), _mm256_set1_epi16(1)))
            }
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
