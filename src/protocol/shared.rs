//! Declares the types that both Rust and TypeScript know.

/// Gives each item the common derives, `$derive`, and in a native build a TypeScript declaration.
macro_rules! shared {
    ($derive:path; $($item:item)*) => {
        $(
            #[derive(Clone, Debug, PartialEq, $derive)]
            #[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
            $item
        )*
    };
}
pub(super) use shared;
