//! Opaque text for four numbers, such as a cursor.

pub fn token(kind: &str, [a, b, c, d]: [u64; 4]) -> String {
    format!("{kind}.{a:x}.{b:x}.{c:x}.{d:x}")
}

pub fn read_token(kind: &str, text: &str) -> Option<[u64; 4]> {
    let numbers = text.strip_prefix(kind)?.strip_prefix('.')?.split('.');
    numbers.map(|number| u64::from_str_radix(number, 16).ok()).collect::<Option<Vec<u64>>>()?.try_into().ok()
}
