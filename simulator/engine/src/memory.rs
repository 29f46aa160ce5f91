//! The block of memory that holds a program's data.

#![expect(unsafe_code, reason = "compiled code and several threads share the block")]

use crate::RunError;
use crate::layout::Layout;
use adetran_ir::{Constant, Program, Type};
use memmap2::{MmapMut, MmapRaw};

pub struct Memory {
    block: MmapRaw,
}

impl Memory {
    /// Zeros, apart from DATA. The system supplies pages as they are first touched.
    pub fn new(program: &Program, layout: &Layout) -> Result<Memory, RunError> {
        let mut block = MmapMut::map_anon(layout.bytes as usize).map_err(|error| {
            RunError::new(format!(
                "cannot get the {} MiB that the program needs: {error}",
                layout.bytes >> 20
            ))
        })?;
        // Huge pages only speed things up, so a refusal is no error.
        #[cfg(target_os = "linux")]
        if layout.bytes >= 4 << 20 {
            let _ = block.advise(memmap2::Advice::HugePage);
        }
        for (var, variable) in &program.variables {
            let Some(&home) = layout.homes.get(&var) else { continue };
            let storage = &mut block[home as usize..][..variable.bytes().unwrap_or(0) as usize];
            for initial in &variable.initial {
                let value = bytes_of(&initial.value, variable.ty);
                let elements = storage.chunks_exact_mut(value.len().max(1));
                for element in elements.skip(initial.start as usize).take(initial.count as usize) {
                    element.copy_from_slice(&value);
                }
            }
        }
        Ok(Memory { block: block.into() })
    }

    pub fn at(&self, offset: u64) -> *mut u8 {
        self.block.as_mut_ptr().wrapping_add(offset as usize)
    }

    pub fn copy(&mut self, offset: u64, count: u64) -> Vec<u8> {
        // SAFETY: nothing else has the memory.
        unsafe { self.bytes(offset, count) }.to_vec()
    }

    /// # Safety
    /// No other thread or reference may use these bytes meanwhile.
    #[expect(clippy::mut_from_ref, reason = "the caller vouches for exclusive use")]
    pub unsafe fn bytes(&self, offset: u64, count: u64) -> &mut [u8] {
        assert!(offset + count <= self.block.len() as u64);
        // SAFETY: the bytes lie within the block.
        unsafe { std::slice::from_raw_parts_mut(self.at(offset), count as usize) }
    }
}

/// A value as it lies in memory.
pub fn bytes_of(value: &Constant, ty: Type) -> Vec<u8> {
    let real = |value: f64| match ty {
        Type::Real(4) | Type::Complex(4) => (value as f32).to_ne_bytes().to_vec(),
        _ => value.to_ne_bytes().to_vec(),
    };
    // Cranelift's JIT, and so the simulator, runs on little-endian processors.
    let integer = |value: i64| value.to_le_bytes()[..ty.bytes() as usize].to_vec();
    match value {
        Constant::Integer(value) => integer(*value),
        Constant::Logical(value) => integer((*value).into()),
        Constant::Real(value) => real(value.get()),
        Constant::Complex(re, im) => [real(re.get()), real(im.get())].concat(),
        Constant::Text(text) => text.clone(),
    }
}
