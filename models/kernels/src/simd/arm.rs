//! NEON, with or without the dot-product extension.

use std::arch::aarch64::*;

use super::{Kernel, Simd, intrinsics};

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
        fn mul(a: float32x4_t, b: float32x4_t) -> float32x4_t { vmulq_f32(a, b) }
        fn mul_add(a: float32x4_t, b: float32x4_t, c: float32x4_t) -> float32x4_t { vfmaq_f32(c, a, b) }
        fn splat_int(value: i32) -> int32x4_t { vdupq_n_s32(value) }
        fn load_ints(from: *const u8) -> int32x4_t { vreinterpretq_s32_u8(vld1q_u8(from)) }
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
