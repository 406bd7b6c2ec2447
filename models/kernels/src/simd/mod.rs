//! Instruction sets: finding those that this CPU has, and running a kernel compiled for one.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod arm;
#[cfg(target_arch = "x86_64")]
mod x86;

/// The order of bytes that transposes a 4 × 4 matrix.
const TRANSPOSED: [u8; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];

/// The vector operations that the matrix products need.
///
/// # Safety
/// A method may be called only on a CPU that has the instruction set, and with pointers that are valid for as many
/// lanes as it touches.
pub(crate) trait Simd {
    /// The 32-bit lanes in a vector.
    const LANES: usize;
    const REGISTERS: usize;
    /// What packing adds to each weight, for a `dot` that takes its weights unsigned.
    const WEIGHT_OFFSET: u8;
    /// Whether `dot` first adds neighbouring products in 16 bits, which holds them only if the two inputs' sum is
    /// within ±128.
    const SUMS_PAIRS: bool = false;
    /// Whether it multiplies pairs of bf16. Without that, `dot_pairs` and the two ways to pair are never called.
    const HAS_BF16: bool = false;
    /// The rows whose integer sums fit into the registers, beside what `dot` needs.
    const PATCH_ROWS: usize = 6;
    type Floats: Copy;
    type Ints: Copy;

    unsafe fn splat(value: f32) -> Self::Floats;
    unsafe fn load(from: *const f32) -> Self::Floats;
    unsafe fn store(to: *mut f32, values: Self::Floats);
    /// Touches only the first `count` lanes, which are at most `LANES`.
    unsafe fn load_first(from: *const f32, count: usize) -> Self::Floats;
    unsafe fn store_first(to: *mut f32, values: Self::Floats, count: usize);
    unsafe fn add(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn sub(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn mul(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    unsafe fn max(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// Moves each lane's low bits to the place of the exponent.
    unsafe fn low_bits_as_exponent(values: Self::Floats) -> Self::Floats;
    /// `values`, but 0 where `tested` is under `limit`.
    unsafe fn zero_where_under(values: Self::Floats, tested: Self::Floats, limit: Self::Floats) -> Self::Floats;
    /// `a·b + c`
    unsafe fn mul_add(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    /// Exchanges the lanes that are `distance` apart, which is a power of two under `LANES`.
    unsafe fn swap(values: Self::Floats, distance: usize) -> Self::Floats;
    /// One of the two bf16 in each lane.
    unsafe fn widen(pairs: Self::Floats, is_odd: bool) -> Self::Floats;
    /// Rounds two vectors' values to bf16, in their order.
    unsafe fn pair_neighbours(_low: Self::Floats, _high: Self::Floats) -> Self::Floats {
        unreachable!()
    }
    /// Rounds them so that each lane has its own two.
    unsafe fn pair_lanes(_even: Self::Floats, _odd: Self::Floats) -> Self::Floats {
        unreachable!()
    }
    /// Adds to each lane the products of its two pairs.
    unsafe fn dot_pairs(_sums: Self::Floats, _a: Self::Floats, _b: Self::Floats) -> Self::Floats {
        unreachable!()
    }
    unsafe fn splat_int(value: i32) -> Self::Ints;
    unsafe fn load_ints(from: *const u8) -> Self::Ints;
    unsafe fn store_ints(to: *mut u8, values: Self::Ints);
    /// Transposes each 16 bytes as a 4 × 4 matrix, and stores those `stride` bytes apart.
    unsafe fn store_transposed(to: *mut u8, stride: usize, values: Self::Ints);
    unsafe fn xor(a: Self::Ints, b: Self::Ints) -> Self::Ints;
    /// Each byte's low half, and its high half.
    unsafe fn nibbles(bytes: Self::Ints) -> [Self::Ints; 2];
    /// Reads 16 bytes.
    unsafe fn load_table(from: *const u8) -> Self::Ints;
    unsafe fn look_up(table: Self::Ints, nibbles: Self::Ints) -> Self::Ints;
    /// In the second table where a byte of `flags` has this `bit`, and otherwise in the first.
    unsafe fn look_up_either(tables: [Self::Ints; 2], nibbles: Self::Ints, flags: Self::Ints, bit: i32) -> Self::Ints;
    /// Adds to each lane the products of its four weight bytes and its four input bytes, none of which is −128.
    unsafe fn dot(sums: Self::Ints, weights: Self::Ints, inputs: Self::Ints) -> Self::Ints;
    unsafe fn to_floats(values: Self::Ints) -> Self::Floats;
    /// A hint; the address need not be valid.
    unsafe fn prefetch(_address: *const u8) {}
}

/// Code that is compiled once for each instruction set. `run` must be `#[inline(always)]` for that to happen.
pub(crate) trait Kernel {
    type Output;

    /// # Safety
    /// The CPU must have the instruction set `S`.
    unsafe fn run<S: Simd>(self) -> Self::Output;
}

/// An instruction set that this CPU has; there is no way to name another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512Bf16,
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    AvxVnni,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    NeonDot,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Isa {
    /// Fastest first. Empty on a CPU that has none.
    pub fn available() -> Vec<Self> {
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx512Bf16, x86::has_avx512_vnni() && is_x86_feature_detected!("avx512bf16")),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx512Vnni, x86::has_avx512_vnni()),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx512, x86::has_avx512()),
            #[cfg(target_arch = "x86_64")]
            (Kind::AvxVnni, x86::has_avx2() && is_x86_feature_detected!("avxvnni")),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx2, x86::has_avx2()),
            #[cfg(target_arch = "aarch64")]
            (Kind::NeonDot, std::arch::is_aarch64_feature_detected!("dotprod")),
            #[cfg(target_arch = "aarch64")]
            (Kind::Neon, true),
        ];
        kinds.into_iter().filter_map(|(kind, present): (Kind, bool)| present.then_some(Self(kind))).collect()
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512Bf16 => "avx512-bf16",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512Vnni => "avx512-vnni",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Kind::AvxVnni => "avx-vnni",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Kind::NeonDot => "neon-dotprod",
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => "neon",
        }
    }

    #[inline]
    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        // SAFETY: an `Isa` is made only for a set that `available` found on this CPU.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Kind::Avx512Bf16 => x86::with_avx512_bf16(kernel),
                #[cfg(target_arch = "x86_64")]
                Kind::Avx512Vnni => x86::with_avx512_vnni(kernel),
                #[cfg(target_arch = "x86_64")]
                Kind::Avx512 => x86::with_avx512(kernel),
                #[cfg(target_arch = "x86_64")]
                Kind::AvxVnni => x86::with_avx_vnni(kernel),
                #[cfg(target_arch = "x86_64")]
                Kind::Avx2 => x86::with_avx2(kernel),
                #[cfg(target_arch = "aarch64")]
                Kind::NeonDot => arm::with_dot_product(kernel),
                #[cfg(target_arch = "aarch64")]
                Kind::Neon => kernel.run::<arm::Neon<false>>(),
            }
        }
    }

    /// Lets the compiler vectorise an `#[inline(always)]` closure with this set.
    #[inline]
    pub(crate) fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        struct Plain<F>(F);
        impl<T, F: FnOnce() -> T> Kernel for Plain<F> {
            type Output = T;

            #[inline(always)]
            unsafe fn run<S: Simd>(self) -> T {
                self.0()
            }
        }
        self.run(Plain(work))
    }

    /// Whether a product's inputs are rounded so that each pair's sum fits a byte too.
    pub fn sums_pairs(self) -> bool {
        struct SumsPairs;
        impl Kernel for SumsPairs {
            type Output = bool;

            unsafe fn run<S: Simd>(self) -> bool {
                S::SUMS_PAIRS
            }
        }
        self.run(SumsPairs)
    }
}

/// Writes `Simd` methods whose bodies are intrinsics. Each is sound under the trait's contract, which its caller upholds.
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $output:ty)? $body:block)*) => {$(
        #[inline(always)]
        #[allow(unsafe_op_in_unsafe_fn)]
        unsafe fn $name($($argument: $kind),*) $(-> $output)? $body
    )*};
}
use intrinsics;
