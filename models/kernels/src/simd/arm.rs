//! NEON, with or without the dot-product extension.

use std::arch::aarch64::*;

use super::{Kernel, Simd, TRANSPOSED, intrinsics};

#[target_feature(enable = "dotprod")]
pub fn with_dot_product<K: Kernel>(kernel: K) -> K::Output {
    // SAFETY: this function runs only where its target feature is present.
    unsafe { kernel.run::<Neon<true>>() }
}

pub struct Neon<const DOT_PRODUCT: bool>;

impl<const DOT_PRODUCT: bool> Simd for Neon<DOT_PRODUCT> {
    const LANES: usize = 4;
    const REGISTERS: usize = 32;
    const WEIGHT_OFFSET: u8 = 0;
    type Floats = float32x4_t;
    type Ints = int32x4_t;

    intrinsics! {
        fn splat(value: f32) -> float32x4_t { vdupq_n_f32(value) }
        fn load(from: *const f32) -> float32x4_t { vld1q_f32(from) }
        fn store(to: *mut f32, values: float32x4_t) { vst1q_f32(to, values) }
        fn load_first(from: *const f32, count: usize) -> float32x4_t {
            let mut lanes = [0.0; 4];
            from.copy_to_nonoverlapping(lanes.as_mut_ptr(), count);
            vld1q_f32(lanes.as_ptr())
        }
        fn store_first(to: *mut f32, values: float32x4_t, count: usize) {
            let mut lanes = [0.0; 4];
            vst1q_f32(lanes.as_mut_ptr(), values);
            to.copy_from_nonoverlapping(lanes.as_ptr(), count)
        }
        fn add(a: float32x4_t, b: float32x4_t) -> float32x4_t { vaddq_f32(a, b) }
        fn sub(a: float32x4_t, b: float32x4_t) -> float32x4_t { vsubq_f32(a, b) }
        fn mul(a: float32x4_t, b: float32x4_t) -> float32x4_t { vmulq_f32(a, b) }
        fn max(a: float32x4_t, b: float32x4_t) -> float32x4_t { vmaxq_f32(a, b) }
        fn low_bits_as_exponent(values: float32x4_t) -> float32x4_t {
            vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(values)))
        }
        fn zero_where_under(values: float32x4_t, tested: float32x4_t, limit: float32x4_t) -> float32x4_t {
            vbslq_f32(vcltq_f32(tested, limit), vdupq_n_f32(0.0), values)
        }
        fn mul_add(a: float32x4_t, b: float32x4_t, c: float32x4_t) -> float32x4_t { vfmaq_f32(c, a, b) }
        fn swap(values: float32x4_t, distance: usize) -> float32x4_t {
            if distance == 1 { vrev64q_f32(values) } else { vextq_f32::<2>(values, values) }
        }
        fn widen(pairs: float32x4_t, is_odd: bool) -> float32x4_t {
            let pairs = vreinterpretq_u32_f32(pairs);
            vreinterpretq_f32_u32(if is_odd { vandq_u32(pairs, vdupq_n_u32(!0xFFFF)) } else { vshlq_n_u32::<16>(pairs) })
        }
        fn splat_int(value: i32) -> int32x4_t { vdupq_n_s32(value) }
        fn load_ints(from: *const u8) -> int32x4_t { vreinterpretq_s32_u8(vld1q_u8(from)) }
        fn store_ints(to: *mut u8, values: int32x4_t) { vst1q_u8(to, vreinterpretq_u8_s32(values)) }
        fn store_transposed(to: *mut u8, _stride: usize, values: int32x4_t) {
            Self::store_ints(to, Self::look_up(values, Self::load_table(TRANSPOSED.as_ptr())))
        }
        fn xor(a: int32x4_t, b: int32x4_t) -> int32x4_t { veorq_s32(a, b) }
        fn nibbles(bytes: int32x4_t) -> [int32x4_t; 2] {
            let bytes = vreinterpretq_u8_s32(bytes);
            [vreinterpretq_s32_u8(vandq_u8(bytes, vdupq_n_u8(15))), vreinterpretq_s32_u8(vshrq_n_u8::<4>(bytes))]
        }
        fn load_table(from: *const u8) -> int32x4_t { Self::load_ints(from) }
        fn look_up(table: int32x4_t, nibbles: int32x4_t) -> int32x4_t {
            vreinterpretq_s32_u8(vqtbl1q_u8(vreinterpretq_u8_s32(table), vreinterpretq_u8_s32(nibbles)))
        }
        fn look_up_either(tables: [int32x4_t; 2], nibbles: int32x4_t, flags: int32x4_t, bit: i32) -> int32x4_t {
            let is_second = vreinterpretq_u32_u8(vtstq_u8(vreinterpretq_u8_s32(flags), vdupq_n_u8(1 << bit)));
            vbslq_s32(is_second, Self::look_up(tables[1], nibbles), Self::look_up(tables[0], nibbles))
        }
        fn dot(sums: int32x4_t, weights: int32x4_t, inputs: int32x4_t) -> int32x4_t {
            if DOT_PRODUCT {
                return signed_dot(sums, weights, inputs);
            }
            let (weights, inputs) = (vreinterpretq_s8_s32(weights), vreinterpretq_s8_s32(inputs));
            let low = vmull_s8(vget_low_s8(weights), vget_low_s8(inputs));
            vpadalq_s16(sums, vpaddq_s16(low, vmull_high_s8(weights, inputs)))
        }
        fn to_floats(values: int32x4_t) -> float32x4_t { vcvtq_f32_s32(values) }
    }
}

/// Its intrinsic is not in stable Rust.
#[inline]
#[target_feature(enable = "dotprod")]
fn signed_dot(mut sums: int32x4_t, weights: int32x4_t, inputs: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction belongs to this function's target feature, and touches only the registers named.
    unsafe {
        std::arch::asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) weights, in(vreg) inputs,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
