//! Reads human-readable signatures, as viem, ethers and Solidity write them.

use super::invalid;
use super::item::{Item, Wanted};
use super::types::{Param, Tuple, Type, check_limits};
use crate::error::{Error, Result};
use crate::value::describe;

/// Each struct's name, and the text that follows it.
type Structs<'a> = [(&'a str, &'a str)];

/// What may follow the parameters of an item.
const MODIFIERS: [&str; 9] =
    ["anonymous", "external", "override", "payable", "public", "pure", "returns", "view", "virtual"];

pub fn items(texts: &[&str], wanted: Wanted) -> Result<Vec<Item>> {
    let mut structs = Vec::new();
    let mut starts = Vec::new();
    for text in texts {
        let mut parser = Parser { rest: text, structs: &[] };
        while !parser.peek().is_empty() {
            let start = parser.rest;
            let kind = parser.next();
            if !starts_item(kind) {
                let cure = match kind {
                    "[" | "{" => "if it is JSON, remove what stands before it",
                    _ => "it must start with event, function, error or struct",
                };
                return Err(invalid(format!("{} is no signature: {cure}", quote(start))));
            }
            let name = parser.peek();
            if kind == "struct" {
                parser.next();
                structs.push((name, parser.rest));
            }
            let body = parser.rest;
            parser.skip_item();
            if wanted.takes(kind, name) {
                starts.push(&body[..body.len() - parser.rest.len()]);
            }
        }
    }
    let read = |rest| Parser { rest, structs: &structs }.item(wanted).map_err(|error| error.at(&quote(rest)));
    starts.into_iter().map(read).collect()
}

/// The `type` of a JSON parameter. `tuple` is what its `components` describe.
pub fn type_of(text: &str, tuple: Option<Type>) -> Result<Type> {
    let mut parser = Parser { rest: text, structs: &[] };
    let ty = match tuple {
        Some(tuple) => {
            parser.next();
            parser.arrays(tuple)?
        }
        None => parser.ty(0)?,
    };
    parser.expect("")?;
    Ok(ty)
}

/// `Name(types)` as it is hashed, from any spelling of it. Other text stays as it is.
pub fn canonical(label: &str) -> String {
    match (Parser { rest: label, structs: &[] }).item(Wanted::Events) {
        Ok(item) => item.name + &Tuple::of(item.inputs).name(),
        Err(_) => label.into(),
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_word)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

fn starts_item(token: &str) -> bool {
    matches!(token, "event" | "function" | "error" | "struct" | "constructor" | "fallback" | "receive")
}

fn quote(text: &str) -> String {
    describe(&text.trim().into())
}

struct Parser<'a, 's> {
    rest: &'a str,
    structs: &'s Structs<'a>,
}

impl<'a> Parser<'a, '_> {
    /// A word, or one other character. Empty at the end.
    fn peek(&mut self) -> &'a str {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let close = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => break,
            };
            self.rest = self.rest[2..].split_once(close).map_or("", |(_, after)| after);
        }
        let word = self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len());
        &self.rest[..word.max(self.rest.chars().next().map_or(0, char::len_utf8))]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&show(token))) }
    }

    fn unexpected(&mut self, expected: &str) -> Error {
        invalid(format!("expected {expected}, but found {}", show(self.peek())))
    }

    /// Goes to the start of the next item, where one text holds several. A new line starts one too, so that a misspelled
    /// keyword is refused and not skipped.
    fn skip_item(&mut self) {
        let mut open = 0usize;
        let mut closed = false;
        loop {
            let before = self.rest;
            let token = self.peek();
            let on_new_line = before[..before.len() - self.rest.len()].contains('\n');
            let is_next = starts_item(token) || on_new_line && is_identifier(token) && !MODIFIERS.contains(&token);
            if token.is_empty() || closed && open == 0 && is_next {
                return;
            }
            match self.next() {
                "(" | "{" => open += 1,
                ")" | "}" => (open, closed) = (open.saturating_sub(1), true),
                _ => {}
            }
        }
    }

    fn item(&mut self, wanted: Wanted) -> Result<Item> {
        if !is_identifier(self.peek()) {
            return Err(self.unexpected("a name"));
        }
        let mut item = Item { name: self.next().into(), ..Item::default() };
        item.inputs = self.params(["(", ",", ")"], 0)?;
        match wanted {
            Wanted::Events => item.anonymous = self.eat("anonymous"),
            Wanted::Functions(_) => {
                while is_identifier(self.peek()) {
                    if self.next() == "returns" {
                        item.outputs = self.params(["(", ",", ")"], 0)?;
                    }
                }
            }
        }
        self.eat(";");
        self.expect("")?;
        Ok(item)
    }

    fn params(&mut self, [open, separator, close]: [&str; 3], depth: usize) -> Result<Vec<Param>> {
        self.expect(open)?;
        let mut params = Vec::new();
        let mut name_len = 0;
        while !self.eat(close) {
            check_limits(depth, name_len)?;
            let mut param = Param { ty: self.ty(depth)?, name: String::new(), indexed: false };
            while param.name.is_empty() && is_identifier(self.peek()) {
                match self.next() {
                    "indexed" => param.indexed = true,
                    "memory" | "calldata" | "storage" => {}
                    name => param.name = name.into(),
                }
            }
            name_len += param.ty.name.len();
            params.push(param);
            if self.peek() != close {
                self.expect(separator)?;
            }
        }
        Ok(params)
    }

    fn ty(&mut self, depth: usize) -> Result<Type> {
        let base = if self.eat("tuple") || self.peek() == "(" {
            Type::tuple(self.params(["(", ",", ")"], depth + 1)?)?
        } else if !is_identifier(self.peek()) {
            return Err(self.unexpected("a type"));
        } else {
            let name = self.next();
            self.eat("payable");
            match (Type::elementary(name), self.structs.iter().find(|(known, _)| *known == name)) {
                (Some(ty), _) => ty,
                (None, Some((_, rest))) => {
                    Type::tuple(Parser { rest, structs: self.structs }.params(["{", ";", "}"], depth + 1)?)?
                }
                (None, None) => {
                    let cure = "declare the struct, or write uint8 for an enum and address for a contract";
                    return Err(invalid(format!("{} is no ABI type: {cure}", quote(name))));
                }
            }
        };
        self.arrays(base)
    }

    fn arrays(&mut self, mut ty: Type) -> Result<Type> {
        while self.eat("[") {
            ty = ty.array(if self.peek() == "]" { "" } else { self.next() })?;
            self.expect("]")?;
        }
        Ok(ty)
    }
}

fn show(token: &str) -> String {
    if token.is_empty() { "the end".into() } else { quote(token) }
}
