//! Instruction sets: finding those that this CPU has, and running a kernel compiled for one.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod arm;
#[cfg(target_arch = "x86_64")]
mod x86;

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
    type Floats: Copy;
    type Ints: Copy;

    unsafe fn splat(value: f32) -> Self::Floats;
    unsafe fn load(from: *const f32) -> Self::Floats;
    unsafe fn store(to: *mut f32, values: Self::Floats);
    /// Touches only the first `count` lanes, which are at most `LANES`.
    unsafe fn load_first(from: *const f32, count: usize) -> Self::Floats;
    unsafe fn store_first(to: *mut f32, values: Self::Floats, count: usize);
    unsafe fn mul(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a·b + c`
    unsafe fn mul_add(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    unsafe fn splat_int(value: i32) -> Self::Ints;
    unsafe fn load_ints(from: *const u8) -> Self::Ints;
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
    Avx512Vnni,
    #[cfg(target_arch = "x86_64")]
    Avx512,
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
            (Kind::Avx512Vnni, x86::has_avx512() && is_x86_feature_detected!("avx512vnni")),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx512, x86::has_avx512()),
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
            Kind::Avx512Vnni => "avx512-vnni",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "avx512",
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
                Kind::Avx512Vnni => x86::with_avx512_vnni(kernel),
                #[cfg(target_arch = "x86_64")]
                Kind::Avx512 => x86::with_avx512(kernel),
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
        self.packing().sums_pairs
    }

    pub(crate) fn packing(self) -> Packing {
        struct Constants;
        impl Kernel for Constants {
            type Output = Packing;

            unsafe fn run<S: Simd>(self) -> Packing {
                Packing { lanes: S::LANES, weight_offset: S::WEIGHT_OFFSET, sums_pairs: S::SUMS_PAIRS }
            }
        }
        self.run(Constants)
    }
}

/// The constants of [`Simd`] that decide how the two sides of a product are stored.
pub(crate) struct Packing {
    pub lanes: usize,
    pub weight_offset: u8,
    pub sums_pairs: bool,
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
