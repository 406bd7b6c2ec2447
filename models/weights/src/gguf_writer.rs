//! Writes a GGUF file a few rows at a time. Candle's own writer needs every tensor in memory at once.

use std::io::{Seek, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use candle_core::Tensor;
use candle_core::quantized::gguf_file::Value;
use candle_core::quantized::{GgmlDType, QTensor};

use crate::files;
use crate::inventory::stored_bytes;

const VERSION: u32 = 3;
const ALIGNMENT: usize = 32;

pub struct Entry<'a> {
    pub name: String,
    pub shape: Vec<usize>,
    pub dtype: GgmlDType,
    /// Gives these rows in f32.
    pub rows: Box<dyn Fn(Range<usize>) -> Result<Tensor> + 'a>,
}

pub fn write(path: &Path, metadata: &[(String, Value)], entries: &[Entry], rows_at_once: usize) -> Result<()> {
    let header = header(metadata, entries)?;
    files::write_whole(path, |file| {
        file.write_all(&header)?;
        for Entry { name, shape, dtype, rows } in entries {
            let start = align(file)?;
            for first in (0..shape[0]).step_by(rows_at_once) {
                let block = rows(first..shape[0].min(first + rows_at_once))?;
                file.write_all(&QTensor::quantize(&block, *dtype)?.data()?)?;
            }
            let written = file.stream_position()? as usize - start;
            ensure!(written == stored_bytes(shape.iter().product(), *dtype), "`{name}` does not have its stated size");
        }
        align(file).map(drop)
    })
}

/// Returns the new position.
fn align(file: &mut (impl Write + Seek)) -> Result<usize> {
    let position = file.stream_position()? as usize;
    let aligned = position.next_multiple_of(ALIGNMENT);
    file.write_all(&[0; ALIGNMENT][..aligned - position])?;
    Ok(aligned)
}

fn header(metadata: &[(String, Value)], entries: &[Entry]) -> Result<Vec<u8>> {
    let mut out = [*b"GGUF", VERSION.to_le_bytes()].concat();
    put_size(&mut out, entries.len());
    put_size(&mut out, metadata.len());
    for (key, value) in metadata {
        put_text(&mut out, key);
        out.extend(value_code(value)?.to_le_bytes());
        put_value(&mut out, value)?;
    }
    let mut offset = 0;
    for Entry { name, shape, dtype, .. } in entries {
        put_text(&mut out, name);
        out.extend((shape.len() as u32).to_le_bytes());
        shape.iter().rev().for_each(|&length| put_size(&mut out, length));
        out.extend(dtype_code(*dtype)?.to_le_bytes());
        put_size(&mut out, offset);
        offset += stored_bytes(shape.iter().product(), *dtype).next_multiple_of(ALIGNMENT);
    }
    Ok(out)
}

fn put_size(out: &mut Vec<u8>, size: usize) {
    out.extend((size as u64).to_le_bytes());
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    put_size(out, text.len());
    out.extend(text.as_bytes());
}

fn put_value(out: &mut Vec<u8>, value: &Value) -> Result<()> {
    match value {
        Value::U32(number) => out.extend(number.to_le_bytes()),
        Value::I32(number) => out.extend(number.to_le_bytes()),
        Value::F32(number) => out.extend(number.to_le_bytes()),
        Value::Bool(flag) => out.push(u8::from(*flag)),
        Value::String(text) => put_text(out, text),
        Value::Array(items) => {
            // Only a tokenizer's merges can be empty, and they are text.
            out.extend(value_code(items.first().unwrap_or(&Value::String(String::new())))?.to_le_bytes());
            put_size(out, items.len());
            items.iter().try_for_each(|item| put_value(out, item))?;
        }
        other => bail!("{other:?} cannot be written"),
    }
    Ok(())
}

/// ggml's `gguf_type`.
fn value_code(value: &Value) -> Result<u32> {
    Ok(match value {
        Value::U32(_) => 4,
        Value::I32(_) => 5,
        Value::F32(_) => 6,
        Value::Bool(_) => 7,
        Value::String(_) => 8,
        Value::Array(_) => 9,
        other => bail!("{other:?} cannot be written"),
    })
}

/// ggml's `ggml_type`.
fn dtype_code(dtype: GgmlDType) -> Result<u32> {
    Ok(match dtype {
        GgmlDType::F32 => 0,
        GgmlDType::F16 => 1,
        GgmlDType::Q4_0 => 2,
        GgmlDType::Q5_0 => 6,
        GgmlDType::Q8_0 => 8,
        other => bail!("{other:?} cannot be written"),
    })
}

#[cfg(test)]
mod tests {
    use candle_core::Device;
    use candle_core::quantized::gguf_file::Content;

    use super::*;

    #[test]
    fn candle_reads_back_what_whole_tensors_would_have_given() -> Result<()> {
        let matrix = Tensor::arange(0f32, 7.0 * 96.0, &Device::Cpu)?.sin()?.reshape((7, 96))?;
        let dtypes = [GgmlDType::Q8_0, GgmlDType::F16, GgmlDType::Q4_0, GgmlDType::Q5_0, GgmlDType::F32];
        let entries = dtypes.map(|dtype| Entry {
            name: format!("{dtype:?}"),
            shape: vec![7, 96],
            dtype,
            rows: Box::new(|rows| Ok(matrix.narrow(0, rows.start, rows.len())?.force_contiguous()?)),
        });
        let file = tempfile::NamedTempFile::new()?;
        write(file.path(), &[("list".into(), Value::Array(vec![Value::I32(-3)]))], &entries, 3)?;

        let mut file = std::fs::File::open(file.path())?;
        let content = Content::read(&mut file)?;
        assert_eq!(content.metadata["list"].to_vec()?[0].to_i32()?, -3);
        for dtype in dtypes {
            let found = content.tensor(&mut file, &format!("{dtype:?}"), &Device::Cpu)?;
            assert_eq!((found.dtype(), found.shape()), (dtype, matrix.shape()));
            assert_eq!(found.data()?, QTensor::quantize(&matrix, dtype)?.data()?);
        }
        Ok(())
    }
}
