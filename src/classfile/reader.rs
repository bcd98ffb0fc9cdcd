//! A big-endian cursor over bytes, which fails rather than read past their end.

/// The bytes ended too early.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Truncated;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Reader { rest: bytes }
    }

    /// A reader of what follows `offset`, which may be nothing.
    #[inline]
    pub fn at(bytes: &'a [u8], offset: usize) -> Self {
        Reader { rest: bytes.get(offset..).unwrap_or_default() }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        self.rest.split_off(..length).ok_or(Truncated)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Truncated> {
        let (first, rest) = self.rest.split_first_chunk().ok_or(Truncated)?;
        self.rest = rest;
        Ok(*first)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Truncated> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Truncated> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Truncated> {
        self.array().map(u32::from_be_bytes)
    }

    /// A 16-bit count, then that many entries of `entry_size` bytes.
    #[inline]
    pub fn counted(&mut self, entry_size: usize) -> Result<&'a [u8], Truncated> {
        let count = self.u16()?;
        self.take(usize::from(count) * entry_size)
    }

    /// A 32-bit length, then that many bytes.
    #[inline]
    pub fn sized(&mut self) -> Result<&'a [u8], Truncated> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    /// Skips a count of attributes, and the attributes.
    #[inline]
    pub fn skip_attributes(&mut self) -> Result<(), Truncated> {
        for _ in 0..self.u16()? {
            self.u16()?;
            self.sized()?;
        }
        Ok(())
    }
}
