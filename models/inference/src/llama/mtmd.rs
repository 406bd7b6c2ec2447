//! A vision encoder in llama.cpp's mtmd.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::NonNull;

use anyhow::{Context, Result, ensure};
use image::RgbImage;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_sys_2 as sys;
use ragwell_weights::device::Device;

use crate::vision::Projector;

/// So wide that mtmd takes a tile at the size that it has.
const TILE_TOKENS: (i32, i32) = (1, 1 << 16);

/// A pointer, with the function that frees it.
struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: each is made with its own function, and is not copied.
        unsafe { (self.1)(self.0.as_ptr()) }
    }
}

pub struct Mtmd {
    // Fields drop in this order, and the context refers to the model's vocabulary.
    context: Owned<sys::mtmd_context>,
    /// Without its weights.
    model: LlamaModel,
}

// SAFETY: the context is bound to no thread, and only `&mut self` reaches it.
unsafe impl Send for Mtmd {}

impl Mtmd {
    /// Takes the two GGUF files of a model.
    pub fn load(projector: &Path, model: &Path, device: Device, threads: usize) -> Result<Self> {
        let outline = LlamaModelParams::default().with_use_mmap(false).with_no_alloc(true);
        let model = super::load_model(model, &outline.with_n_gpu_layers(0).with_devices(&[])?)?;
        let params = sys::mtmd_context_params {
            use_gpu: device != Device::Cpu,
            n_threads: threads as i32,
            print_timings: false,
            warmup: false,
            image_min_tokens: TILE_TOKENS.0,
            image_max_tokens: TILE_TOKENS.1,
            // SAFETY: it only returns constants.
            ..unsafe { sys::mtmd_context_params_default() }
        };
        let path = CString::new(projector.as_os_str().as_encoded_bytes())?;
        // SAFETY: the model is loaded, and outlives the context.
        let context = NonNull::new(unsafe { sys::mtmd_init_from_file(path.as_ptr(), super::pointer(&model), params) });
        let context = context.with_context(|| {
            format!("llama.cpp cannot load {}; it is damaged, or belongs to another model", projector.display())
        })?;
        Ok(Self { context: Owned(context, sys::mtmd_free), model })
    }

    /// mtmd's own marks and tiles, of which the last image is all of `tile`.
    fn chunks(&mut self, tile: &RgbImage) -> Result<Owned<sys::mtmd_input_chunks>> {
        // SAFETY: an `RgbImage` has three bytes for each pixel, and they are copied. The marker is a static C string.
        unsafe {
            let bitmap = NonNull::new(sys::mtmd_bitmap_init(tile.width(), tile.height(), tile.as_ptr()));
            let bitmap = Owned(bitmap.context("no memory for an image")?, sys::mtmd_bitmap_free);
            let chunks = NonNull::new(sys::mtmd_input_chunks_init()).context("no memory for an image")?;
            let (chunks, marker) = (Owned(chunks, sys::mtmd_input_chunks_free), sys::mtmd_default_marker());
            let text_len = CStr::from_ptr(marker).count_bytes();
            let text = sys::mtmd_input_text { text: marker, text_len, add_special: false, parse_special: true };
            let bitmaps = [bitmap.0.as_ptr().cast_const()];
            let status = sys::mtmd_tokenize(self.context.0.as_ptr(), chunks.0.as_ptr(), &text, bitmaps.as_ptr(), 1);
            ensure!(status == 0, "llama.cpp cannot prepare the image (status {status})");
            Ok(chunks)
        }
    }
}

impl Projector for Mtmd {
    fn project(&mut self, tile: &RgbImage) -> Result<Vec<f32>> {
        let (owned, context) = (self.chunks(tile)?, self.context.0.as_ptr());
        // SAFETY: the chunks live to the end. The output has a vector for each of the encoded chunk's tokens, and mtmd
        // loads no projector whose vectors have another width than the model's.
        unsafe {
            let chunks = owned.0.as_ptr();
            let all = (0..sys::mtmd_input_chunks_size(chunks)).map(|index| sys::mtmd_input_chunks_get(chunks, index));
            let image =
                all.rev().find(|&chunk| sys::mtmd_input_chunk_get_type(chunk) == sys::MTMD_INPUT_CHUNK_TYPE_IMAGE);
            let image = image.context("the projector takes no images")?;
            ensure!(
                sys::mtmd_encode_chunk(context, image) == 0,
                "llama.cpp cannot encode the image; lower `vision.size`"
            );
            let length = sys::mtmd_input_chunk_get_n_tokens(image) * self.width();
            Ok(std::slice::from_raw_parts(sys::mtmd_get_output_embd(context), length).into())
        }
    }

    fn width(&self) -> usize {
        super::input_width(&self.model)
    }
}
