//! Small blocks come from mimalloc, and large ones from glibc.
//!
//! A call or an iteration makes hundreds of small blocks, and frees many on another thread, for which glibc takes a
//! lock. But mimalloc would keep large buffers for each thread, and so hold tens of MiB more.
#![allow(unsafe_code, reason = "no safe crate joins two allocators, or sets glibc's options")]

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

struct BySize;

const fn is_small(size: usize) -> bool {
    size <= 8 << 10
}

// SAFETY: a block is always handed back with its size, and so to the allocator that made it.
unsafe impl GlobalAlloc for BySize {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if is_small(layout.size()) { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { if is_small(layout.size()) { MiMalloc.alloc_zeroed(layout) } else { System.alloc_zeroed(layout) } }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { if is_small(layout.size()) { MiMalloc.dealloc(block, layout) } else { System.dealloc(block, layout) } }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            match (is_small(layout.size()), is_small(size)) {
                (true, true) => MiMalloc.realloc(block, layout, size),
                (false, false) => System.realloc(block, layout, size),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        block.copy_to_nonoverlapping(moved, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

/// By default each of up to eight threads a core keeps a heap of its own, which makes memory grow with a run's length.
/// And each large buffer is given back to the kernel and faulted in again, which is a fifth of a sort's time.
pub fn tune() {
    const KEPT_BYTES: libc::c_int = 16 << 20;
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(256) as libc::c_int);
    let options =
        [(libc::M_ARENA_MAX, cores), (libc::M_MMAP_THRESHOLD, KEPT_BYTES), (libc::M_TRIM_THRESHOLD, 2 * KEPT_BYTES)];
    for (option, value) in options {
        // SAFETY: it takes two numbers, and no other thread has been started.
        unsafe { libc::mallopt(option, value) };
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_block_keeps_its_bytes_from_one_allocator_to_the_other_and_back() {
        let mut numbers: Vec<u32> = Vec::new();
        (0..10_000).for_each(|number| numbers.push(number));
        assert!(numbers.iter().copied().eq(0..10_000));
        numbers.truncate(100);
        numbers.shrink_to_fit();
        assert!(numbers.into_iter().eq(0..100));
    }
}
