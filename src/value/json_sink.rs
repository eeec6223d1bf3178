use super::{Integer, Names, Sink, escaped, write_json};
use std::io::Write;

/// Writes a value as tagged JSON.
#[derive(Default)]
pub struct JsonSink {
    out: Vec<u8>,
    open: Vec<Open>,
}

struct Open {
    names: Option<Names>,
    taken: usize,
    written: bool,
}

impl JsonSink {
    pub fn render(write: impl FnOnce(&mut dyn Sink)) -> String {
        let mut sink = Self::default();
        write(&mut sink);
        String::from_utf8(sink.out).expect("only text is written")
    }

    /// Writes what must precede the next value.
    fn lead(&mut self) -> &mut Vec<u8> {
        if let Some(open) = self.open.last_mut() {
            if std::mem::replace(&mut open.written, true) {
                self.out.push(b',');
            }
            if let Some(names) = &open.names {
                write_json(&mut self.out, &*escaped(&names[open.taken]));
                self.out.push(b':');
            }
            open.taken += 1;
        }
        &mut self.out
    }

    fn begin(&mut self, bracket: u8, names: Option<Names>) {
        self.lead().push(bracket);
        self.open.push(Open { names, taken: 0, written: false });
    }
}

fn formatted(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    out.write_fmt(text).expect("a Vec takes every write");
}

impl Sink for JsonSink {
    fn absent(&mut self) {
        match self.open.last_mut() {
            Some(open) if open.names.is_some() => open.taken += 1,
            _ => self.null(),
        }
    }

    fn null(&mut self) {
        self.lead().extend(b"null");
    }

    fn bool(&mut self, value: bool) {
        write_json(self.lead(), &value);
    }

    fn number(&mut self, value: f64) {
        let name = match value {
            _ if value.is_finite() && value == value as i64 as f64 => return write_json(self.lead(), &(value as i64)),
            _ if value.is_finite() => return write_json(self.lead(), &value),
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            _ => "NaN",
        };
        formatted(self.lead(), format_args!(r#"{{"$number":"{name}"}}"#));
    }

    fn bigint(&mut self, value: Integer) {
        let sign = if value.negative { "-" } else { "" };
        formatted(self.lead(), format_args!(r#"{{"$bigint":"{sign}{}"}}"#, value.magnitude));
    }

    fn bytes(&mut self, value: &[u8]) {
        let out = self.lead();
        out.extend(b"\"0x");
        let start = out.len();
        out.resize(start + value.len() * 2, 0);
        const_hex::encode_to_slice(value, &mut out[start..]).expect("sized above");
        out.push(b'"');
    }

    fn text(&mut self, value: &str) {
        write_json(self.lead(), value);
    }

    fn json(&mut self, text: &str) {
        formatted(self.lead(), format_args!(r#"{{"$json":{text}}}"#));
    }

    fn list(&mut self, _len: usize) {
        self.begin(b'[', None);
    }

    fn record(&mut self, names: &Names) {
        self.begin(b'{', Some(names.clone()));
    }

    fn end(&mut self) {
        let record = self.open.pop().is_some_and(|open| open.names.is_some());
        self.out.push(if record { b'}' } else { b']' });
    }
}
