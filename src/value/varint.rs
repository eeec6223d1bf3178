//! Unsigned LEB128, the variable-length integer of every stored format: seven bits to a byte, the lowest first.
//!
//! postcard has the same encoding, but offers it only through a serialiser, and these are called for each log and row.

/// Set in every byte of a number but its last.
const CONTINUES: u8 = 0x80;
const BITS_PER_BYTE: usize = 7;

/// Appends `value` to `out`.
#[inline]
pub fn write(out: &mut Vec<u8>, mut value: u64) {
    while value >= u64::from(CONTINUES) {
        out.push(value as u8 | CONTINUES);
        value >>= BITS_PER_BYTE;
    }
    out.push(value as u8);
}

/// Takes a number from the front of `rest`. `None` if it is cut short, or does not fit in 64 bits.
#[inline]
pub fn read(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(BITS_PER_BYTE) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & !CONTINUES) << shift;
        if byte < CONTINUES {
            // A tenth byte has room for the highest bit alone.
            let overflows = shift == u64::BITS - 1 && byte > 1;
            return (!overflows).then_some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_written_as_postcard_writes_them_and_read_back() {
        for value in (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit]).chain([u64::MAX]) {
            let mut bytes = Vec::new();
            write(&mut bytes, value);
            assert_eq!(bytes, postcard::to_allocvec(&value).unwrap());
            bytes.push(7);
            let mut rest = &bytes[..];
            assert_eq!((read(&mut rest), rest), (Some(value), &[7][..]));
        }
    }

    #[test]
    fn a_number_that_is_cut_short_or_too_large_is_refused() {
        let too_large = [[0xff; 9].as_slice(), &[2]].concat();
        for mut bytes in [&[][..], &[0x80], &too_large, &[0x80; 11]] {
            assert_eq!(read(&mut bytes), None);
        }
    }
}
